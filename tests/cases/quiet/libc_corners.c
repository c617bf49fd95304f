// build: gcc -O2 -g -pthread
// A tour of libc's corners, with results in fresh heap and stack memory that then decide branches.
// needs: kernel
#define _GNU_SOURCE
#include <aio.h>
#include <dirent.h>
#include <execinfo.h>
#include <fcntl.h>
#include <fenv.h>
#include <fnmatch.h>
#include <glob.h>
#include <grp.h>
#include <iconv.h>
#include <ifaddrs.h>
#include <locale.h>
#include <malloc.h>
#include <mntent.h>
#include <pthread.h>
#include <pwd.h>
#include <regex.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>
#include <wordexp.h>

static volatile int sink;
static sem_t rung;
static void look(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (((const volatile char *)bytes)[i] == 77)
            sink++;
}
#define LOOK(x) look(&(x), sizeof(x))
static void ring(union sigval value)
{
    sem_post(&rung);
}
static void *sleeper(void *p)
{
    pthread_cleanup_push(free, malloc(9));
    pause();
    pthread_cleanup_pop(1);
    return p;
}

int main(void)
{
    setlocale(LC_ALL, "C.UTF-8");
    regex_t r;
    regmatch_t m[3];
    regcomp(&r, "([[:alpha:]]+)é(b|c)*\\1", REG_EXTENDED | REG_ICASE);
    printf("%d\n", regexec(&r, "12 xyébcbXY", 3, m, 0));
    LOOK(m);
    regfree(&r);
    glob_t g;
    glob("/etc/pass*", 0, 0, &g);
    look(g.gl_pathv[0], strlen(g.gl_pathv[0]));
    globfree(&g);
    wordexp_t w;
    wordexp("a $((3+4)) 'b c'", &w, 0);
    puts(w.we_wordv[1]);
    wordfree(&w);
    char *in = strdup("héllo wörld"), *p = in, *out = malloc(48), *o = out;
    size_t a = strlen(in), b = 48;
    iconv_t c = iconv_open("UTF-16", "UTF-8");
    iconv(c, &p, &a, &o, &b);
    look(out, o - out);
    iconv_close(c);
    wchar_t *wide = malloc(12 * sizeof *wide);
    mbstowcs(wide, in, 12);
    printf("%ls %d %d\n", wide, wcscoll(wide, L"a") > 0, strverscmp(in, "h9") > 0);
    printf("%d %d %d\n", !memmem(in, 13, "rl", 2), !strcasestr(in, "WO"), fnmatch("h*l?", in, 0));
    printf("%d %zu %d\n", !wcsstr(wide, L"ld"), wcsspn(wide, L"hé"), wcscasecmp(wide, L"HÉ") > 0);
    memccpy(out, in, 'w', 48);
    explicit_bzero(out, 48);
    LOOK(out[47]);
    swab(in, out, 12);
    struct passwd pw, *pp;
    char room[2000];
    getpwuid_r(0, &pw, room, sizeof room, &pp);
    puts(pw.pw_name);
    sink = !getgrgid(0);
    struct ifaddrs *ifs;
    if (!getifaddrs(&ifs)) {
        look(ifs->ifa_name, 2);
        freeifaddrs(ifs);
    }
    struct dirent **names;
    int n = scandir("/usr", &names, 0, alphasort);
    while (n--) free(names[n]);
    free(names);
    struct statvfs v;
    statvfs("/", &v);
    LOOK(v.f_flag);
    struct tm tm;
    time_t t = 1e9;
    localtime_r(&t, &tm);
    strftime(room, 99, "%c %Z", &tm);
    puts(room);
    struct tm parsed;
    strptime("2001-02-03", "%F", &parsed);
    LOOK(parsed.tm_wday);
    long double x;
    char *word;
    sscanf("1.5e300 abc", "%Lf %ms", &x, &word);
    printf("%La %Lg %s\n", x, x * x, word);
    free(word);
    char *text;
    size_t length;
    FILE *f = open_memstream(&text, &length);
    fprintf(f, "%2$*1$d", 5000, 3);
    fclose(f);
    look(text, length + 1);
    free(text);
    struct aiocb io = {.aio_fildes = open("/etc/passwd", O_RDONLY), .aio_buf = out, .aio_nbytes = 20};
    aio_read(&io);
    aio_suspend((const struct aiocb *[]){&io}, 1, 0);
    look(out, aio_return(&io));
    timer_t timer;
    sem_init(&rung, 0, 0);
    struct sigevent e;
    e.sigev_notify = SIGEV_THREAD;
    e.sigev_notify_function = ring;
    e.sigev_notify_attributes = 0;
    timer_create(CLOCK_MONOTONIC, &e, &timer);
    timer_settime(timer, 0, &(struct itimerspec){{0}, {0, 1000}}, 0);
    sem_wait(&rung);
    timer_delete(timer);
    pthread_t th;
    pthread_create(&th, 0, sleeper, 0);
    pthread_attr_t at;
    pthread_getattr_np(th, &at);
    pthread_attr_destroy(&at);
    pthread_cancel(th);
    pthread_join(th, 0);
    pthread_getattr_np(pthread_self(), &at);
    void *low;
    pthread_attr_getstack(&at, &low, &a);
    printf("%d\n", (char *)&at > (char *)low && (char *)&at < (char *)low + a);
    pthread_attr_destroy(&at);
    void *frames[20];
    n = backtrace(frames, 20);
    look(frames, n * 8);
    printf("%d\n", n > 1);
    sigset_t s;
    sigemptyset(&s);
    sigaddset(&s, SIGUSR1);
    sigprocmask(SIG_BLOCK, &s, 0);
    raise(SIGUSR1);
    struct signalfd_siginfo si;
    read(signalfd(-1, &s, 0), &si, sizeof si);
    LOOK(si);
    int tty = posix_openpt(O_RDWR);
    struct termios ti;
    if (!tcgetattr(tty, &ti)) {
        cfmakeraw(&ti);
        tcsetattr(tty, TCSANOW, &ti);
        unlockpt(tty);
        sink = !ptsname(tty);
    }
    unsigned char bytes[9];
    getentropy(bytes, 9);
    LOOK(bytes);
    sink = arc4random_uniform(9) > 3;
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    sink = CPU_COUNT(&cpus) > 1;
    char *big = malloc(300000);
    memset(big, 1, 300000);
    for (int i = 1; i < 40; i++) {
        big = realloc(big, 300000 + i * 9000);
        memset(big + 291000 + i * 9000, 1, 9000);
    }
    look(big + 299000, 3000);
    look(big + 640000, 11000);
    free(big);
    for (int i = 0; i < 60; i++) {
        big = i % 2 ? calloc(1, 400000 + i * 100) : malloc(400000);
        if (i % 2 && big[i * 999] + big[399999]) puts("dirty");
        memset(big, 7, 400000);
        if (i == 30 && !fork()) {
            free(big);
            big = calloc(1, 400000);
            n = big[77] != 0;
            free(big);
            _exit(n);
        }
        free(big);
    }
    wait(&n);
    printf("%d\n", n);
    malloc_trim(0);
    mallopt(M_MMAP_THRESHOLD, 1);
    free(in), free(out), free(wide);
}

// Holds fresh locks, at many depths of the stack, until another thread waits for each.
public class Contended {
    static void hold(int depth) throws InterruptedException {
        if (depth > 0) {
            hold(depth - 1);
            return;
        }
        Object lock = new Object();
        Thread rival = new Thread() {
            public void run() {
                synchronized (lock) {
                }
            }
        };
        synchronized (lock) {
            rival.start();
            while (rival.getState() != Thread.State.BLOCKED)
                Thread.sleep(1);
            Thread.sleep(2);
        }
        rival.join();
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int depth = 0; depth < 30; depth++)
            hold(depth);
    }
}

<?xml version="1.0"?>

<valgrindoutput>

<protocolversion>6</protocolversion>
<protocoltool>memcheck</protocoltool>

<preamble>
  <line>Memcheck, a memory error detector</line>
  <line>Copyright (C) 2002-2026, and GNU GPL'd, by Julian Seward et al.</line>
  <line>Using Valgrind-3.27.1 and LibVEX; rerun with -h for copyright info</line>
  <line>Command: ./old</line>
</preamble>

<pid>24855</pid>
<ppid>24756</ppid>
<tool>memcheck</tool>

<args>
  <vargv>
    <exe>/usr/bin/valgrind</exe>
    <arg>-q</arg>
    <arg>--xml=yes</arg>
    <arg>--xml-file=memcheck.xml</arg>
    <arg>--leak-check=full</arg>
  </vargv>
  <argv>
    <exe>./old</exe>
  </argv>
</args>

<status>
  <state>RUNNING</state>
  <time>00:00:00:00.365 </time>
</status>

<error>
  <unique>0x0</unique>
  <tid>1</tid>
  <kind>InvalidRead</kind>
  <what>Invalid read of size 1</what>
  <stack>
    <frame>
      <ip>0x40011D5</ip>
      <obj>/src/old</obj>
      <fn>main</fn>
      <dir>/src</dir>
      <file>old.c</file>
      <line>9</line>
    </frame>
  </stack>
  <auxwhat>Address 0x4a54041 is 1 bytes inside a block of size 4 free'd</auxwhat>
  <stack>
    <frame>
      <ip>0x484A8EB</ip>
      <obj>/usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so</obj>
      <fn>free</fn>
      <dir>/src/valgrind-3.27.1/coregrind/m_replacemalloc</dir>
      <file>vg_replace_malloc.c</file>
      <line>950</line>
    </frame>
    <frame>
      <ip>0x40011BC</ip>
      <obj>/src/old</obj>
      <fn>main</fn>
      <dir>/src</dir>
      <file>old.c</file>
      <line>8</line>
    </frame>
  </stack>
  <auxwhat>Block was alloc'd at</auxwhat>
  <stack>
    <frame>
      <ip>0x4847744</ip>
      <obj>/usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so</obj>
      <fn>malloc</fn>
      <dir>/src/valgrind-3.27.1/coregrind/m_replacemalloc</dir>
      <file>vg_replace_malloc.c</file>
      <line>447</line>
    </frame>
    <frame>
      <ip>0x40011AC</ip>
      <obj>/src/old</obj>
      <fn>main</fn>
      <dir>/src</dir>
      <file>old.c</file>
      <line>7</line>
    </frame>
  </stack>
</error>

<status>
  <state>FINISHED</state>
  <time>00:00:00:05.680 </time>
</status>

<error>
  <unique>0x3</unique>
  <tid>1</tid>
  <kind>Leak_DefinitelyLost</kind>
  <xwhat>
    <text>8 bytes in 1 blocks are definitely lost in loss record 1 of 1</text>
    <leakedbytes>8</leakedbytes>
    <leakedblocks>1</leakedblocks>
  </xwhat>
  <stack>
    <frame>
      <ip>0x4847744</ip>
      <obj>/usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so</obj>
      <fn>malloc</fn>
      <dir>/src/valgrind-3.27.1/coregrind/m_replacemalloc</dir>
      <file>vg_replace_malloc.c</file>
      <line>447</line>
    </frame>
    <frame>
      <ip>0x40011ED</ip>
      <obj>/src/old</obj>
      <fn>main</fn>
      <dir>/src</dir>
      <file>old.c</file>
      <line>10</line>
    </frame>
  </stack>
</error>

<errorcounts>
  <pair>
    <count>3</count>
    <unique>0x0</unique>
  </pair>
</errorcounts>

</valgrindoutput>

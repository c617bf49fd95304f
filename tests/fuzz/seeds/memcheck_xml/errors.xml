<?xml version="1.0"?>
<valgrindoutput>
<pid>7</pid>
<args><argv><exe>./app</exe><arg>input</arg></argv></args>
<error><unique>0x0</unique><tid>1</tid><kind>InvalidRead</kind><what>Invalid read of size 1</what>
<stack><frame><ip>0x10</ip><obj>/app</obj><fn>cell</fn><dir>/src</dir><file>a.c</file><line>9</line></frame>
<frame><ip>0x10</ip><fn>main</fn></frame></stack>
<auxwhat>Address 0x4 is 1 bytes inside a block of size 4 free'd</auxwhat><stack><frame><ip>0x20</ip></frame></stack>
<xauxwhat><text>Uninitialised value was created</text></xauxwhat><stack></stack></error>
<error><unique>0x1</unique><kind>Leak_StillReachable</kind>
<xwhat><text>8 bytes</text><leakedbytes>8</leakedbytes><leakedblocks>1</leakedblocks></xwhat></error>
<fatal_signal><signo>11</signo></fatal_signal>
<errorcounts><pair><count>3</count><unique>0x0</unique></pair></errorcounts>
</valgrindoutput>

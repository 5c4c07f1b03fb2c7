// How a test program tells the mock PMU what it ran. A step faults in a fresh page of this region with its first
// instruction, and then calls a function that only returns.
#define STEP_REGION 0x5a5a00000000ul
#define STEP_REGION_BYTES (4096ul * 4096)
// From its start to just after the call.
#define STEP_BYTES 8

#define FUNCTION(name, code) ".globl " name "\n.type " name ",@function\n" name ": " code "\n.size " name ",.-" name "\n"
#define STEP(name)                                                                                               \
    void name##_step(char *page);                                                                                \
    __asm__(".pushsection .text\n" FUNCTION(#name "_step", "movb $0,(%rdi); call 1f; ret") FUNCTION(#name, "1: ret") \
            ".popsection")

// Prints its LD_PRELOAD. It needs no headers, so that it builds for any libc.
char *getenv(const char *);
int puts(const char *);

int main(void) {
    const char *list = getenv("LD_PRELOAD");
    return puts(list ? list : "none") < 0;
}

// A host for a library that is written in Go.
void goLibraryWork(void);

int main(void) {
    goLibraryWork();
    return 0;
}

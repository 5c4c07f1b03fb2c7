// hanging_disk MOUNTPOINT: a FUSE view of the folder "backing", in which everything waits while the file "hang" exists.
// It makes "hung" when that happens, and "gave_up" if it lasts for long.
// flags: -I/usr/include/fuse3 -lfuse3
#define FUSE_USE_VERSION 31
#include "host.h"
#include <fcntl.h>
#include <fuse.h>

static int backing;

static void hang(void) {
    for (int naps = 0; access("hang", F_OK) == 0; naps++) {
        close(creat("hung", 0644));
        if (naps == 3000)
            CHECK(rename("hang", "gave_up") == 0);
        usleep(10000);
    }
}

static int outcome(int status) { return status < 0 ? -errno : status; }

static int describe(const char *path, struct stat *status, struct fuse_file_info *) {
    return hang(), outcome(fstatat(backing, path + 1, status, AT_EMPTY_PATH));
}

static int make(const char *path, mode_t mode, struct fuse_file_info *file) {
    hang();
    int fd = openat(backing, path + 1, file->flags, mode);
    file->fh = fd;
    return fd < 0 ? -errno : 0;
}

static int reopen(const char *path, struct fuse_file_info *file) { return make(path, 0, file); }

static int store(const char *, const char *bytes, size_t count, off_t offset, struct fuse_file_info *file) {
    return hang(), outcome(pwrite(file->fh, bytes, count, offset));
}

static int resize(const char *, off_t length, struct fuse_file_info *file) {
    return hang(), outcome(ftruncate(file->fh, length));
}

static int flush(const char *, struct fuse_file_info *) { return hang(), 0; }

static int release(const char *, struct fuse_file_info *file) { return close(file->fh); }

int main(int, char **argv) {
    backing = open("backing", O_PATH);
    struct fuse_operations operations = {.getattr = describe, .create = make, .open = reopen, .write = store,
                                         .truncate = resize, .flush = flush, .release = release};
    struct fuse *fuse = fuse_new(&(struct fuse_args)FUSE_ARGS_INIT(1, argv), &operations, sizeof operations, NULL);
    CHECK(fuse && fuse_mount(fuse, argv[1]) == 0);
    CHECK(dprintf(1, "0\n") > 0);
    return fuse_loop_mt(fuse, 0);
}

// Waits for locks in known ways, and prints "WAITER HOLDER SECONDS". With an argument, it then waits for its input to end.
#include "host.h"
#include <semaphore.h>
#include <stdatomic.h>
#include <threads.h>

#define PART(name, body) __attribute__((noipa)) void name(void) { body; __asm__ volatile(""); }
enum { ROUNDS = 10, WAITERS = 3 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, idle_mutex = PTHREAD_MUTEX_INITIALIZER, robust, inheriting;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static mtx_t c11;
static sem_t held;
static atomic_long waited_ns;

static void hold(void) {
    for (int i = 0; i < WAITERS; i++) sem_post(&held);
    usleep(20000);
}

static struct timespec *in(struct timespec *time, int seconds) {
    clock_gettime(CLOCK_REALTIME, time), time->tv_sec += seconds;
    return time;
}

#define TIMED(lock, unlock) \
    double start = now(); CHECK((lock) == 0); waited_ns += (long)((now() - start) * 1e9); CHECK((unlock) == 0)

static struct timespec deadline;
PART(holds_mutex, pthread_mutex_lock(&mutex); hold(); pthread_mutex_unlock(&mutex))
PART(waits_for_mutex, TIMED(pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex)))
PART(holds_robust, pthread_mutex_lock(&robust); hold(); pthread_mutex_unlock(&robust))
PART(waits_for_robust, struct timespec time; TIMED(pthread_mutex_timedlock(&robust, in(&time, 60)), pthread_mutex_unlock(&robust)))
PART(holds_inheriting, pthread_mutex_lock(&inheriting); hold(); pthread_mutex_unlock(&inheriting))
PART(waits_for_inheriting, TIMED(pthread_mutex_lock(&inheriting), pthread_mutex_unlock(&inheriting)))
PART(holds_c11, mtx_lock(&c11); hold(); mtx_unlock(&c11))
PART(waits_for_c11, TIMED(mtx_lock(&c11), mtx_unlock(&c11)))
PART(writes, pthread_rwlock_wrlock(&rwlock); hold(); pthread_rwlock_unlock(&rwlock))
PART(waits_to_read, TIMED(pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock)))
PART(reads, pthread_rwlock_rdlock(&rwlock); hold(); pthread_rwlock_unlock(&rwlock))
PART(waits_to_write, TIMED(pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock)))
PART(holds_until_wait, pthread_mutex_lock(&mutex); hold(); clock_gettime(CLOCK_REALTIME, &deadline); deadline.tv_nsec = 0;
     pthread_cond_timedwait(&never, &mutex, &deadline))
PART(lets_go, holds_until_wait(); pthread_mutex_unlock(&mutex))
PART(waits_for_waiter, TIMED(pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex)))

// Waiting for work is not contention.
__attribute__((noipa)) void *idles(void *unused) {
    for (pthread_mutex_lock(&idle_mutex);;) pthread_cond_wait(&never, &idle_mutex);
    return unused;
}

static void *wait_in(void *waiter) {
    sem_wait(&held), ((void (*)(void))waiter)();
    return NULL;
}

static void contend(void (*waiter)(void), void (*holder)(void), const char *names) {
    waited_ns = 0;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[WAITERS];
        for (int i = 0; i < WAITERS; i++) threads[i] = start_thread(wait_in, waiter);
        holder();
        for (int i = 0; i < WAITERS; i++) join_thread(threads[i]);
    }
    dprintf(1, "%s %f\n", names, waited_ns / 1e9);
}
#define CONTEND(waiter, holder) contend(waiter, holder, #waiter " " #holder)

static void set_up(pthread_mutex_t *lock, int (*set)(pthread_mutexattr_t *, int), int value) {
    pthread_mutexattr_t attributes;
    CHECK(pthread_mutexattr_init(&attributes) == 0 && set(&attributes, value) == 0 && pthread_mutex_init(lock, &attributes) == 0);
}

static void *die_with(void *lock) { return (void *)(long)pthread_mutex_lock(lock); }

// Each kind returns what it always does, and none of this waits.
__attribute__((noipa)) void misuses(void) {
    pthread_mutex_t lock;
    struct timespec time;
    set_up(&lock, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    CHECK(pthread_mutex_unlock(&lock) == EPERM && pthread_mutex_clocklock(&lock, CLOCK_PROCESS_CPUTIME_ID, in(&time, 1)) == EINVAL);
    CHECK(pthread_mutex_lock(&lock) == 0 && pthread_mutex_lock(&lock) == EDEADLK && pthread_mutex_unlock(&lock) == 0);
    set_up(&lock, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    CHECK(!pthread_mutex_lock(&lock) && !pthread_mutex_lock(&lock) && !pthread_mutex_unlock(&lock) && !pthread_mutex_unlock(&lock));
    CHECK(pthread_mutex_unlock(&lock) == EPERM);
    CHECK(!pthread_rwlock_wrlock(&rwlock) && pthread_rwlock_rdlock(&rwlock) == EDEADLK && !pthread_rwlock_unlock(&rwlock));
}

static void outlive_owner(void) {
    pthread_mutex_t lock;
    set_up(&lock, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    CHECK(!join_thread(start_thread(die_with, &lock)) && pthread_mutex_lock(&lock) == EOWNERDEAD && !pthread_mutex_unlock(&lock));
    CHECK(pthread_mutex_lock(&lock) == ENOTRECOVERABLE && join_thread(start_thread(die_with, &lock)) == (void *)ENOTRECOVERABLE);
}

static void *wait_for_ever(void *lock) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    return die_with(lock);
}

// Nobody waits for this holder.
__attribute__((noipa)) void outlives_waiter(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    pthread_t thread = start_thread(wait_for_ever, &lock);
    usleep(50000), pthread_cancel(thread), join_thread(thread), usleep(50000), pthread_mutex_unlock(&lock);
    __asm__ volatile("");
}

int main(int argc, char **argv) {
    sem_init(&held, 0, 0), mtx_init(&c11, mtx_plain);
    set_up(&robust, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    set_up(&inheriting, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    misuses(), start_thread(idles, argv), misuses(), outlive_owner(), outlives_waiter();
    CONTEND(waits_for_mutex, holds_mutex), CONTEND(waits_for_robust, holds_robust), CONTEND(waits_for_inheriting, holds_inheriting);
    CONTEND(waits_for_c11, holds_c11), CONTEND(waits_to_read, writes), CONTEND(waits_to_write, reads);
    contend(waits_for_waiter, lets_go, "waits_for_waiter holds_until_wait");
    if (argc > 1) ok(), getchar();
}

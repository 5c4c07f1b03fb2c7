import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Virtual threads, in the scenario that the argument names. */
public final class Virtual {
    private static final int DEPTH = 40;
    private static long sink;

    private Virtual() {}

    private static void compute() {
        for (int i = 0; i < 3000; i++) {
            sink = (sink ^ sink >>> 29) * 31 % 1000000007L + i;
        }
    }

    private static void query() {
        Thread.yield();
        compute();
    }

    private static void odd(int depth, long a, long b, long c, long d, long e, long f) {
        even(depth - 1);
        sink += a + b + c + d + e + f;
    }

    private static void even(int depth) {
        if (depth == 0) {
            query();
        } else {
            odd(depth - 1, 1, 2, 3, 4, 5, 6); // the line of descent
        }
    }

    private static void controller(long milliseconds) {
        for (long end = System.nanoTime() + milliseconds * 1_000_000; System.nanoTime() < end;) {
            even(DEPTH);
        }
    }

    private static void waitFor(CountDownLatch latch) {
        try {
            latch.await();
        } catch (InterruptedException error) {
            throw new IllegalStateException(error);
        }
    }

    private static void alone(CountDownLatch latch) {
        waitFor(latch);
    }

    private static void pooled(CountDownLatch latch) {
        waitFor(latch);
    }

    /** A read of a pipe blocks the carrier too. */
    private static void pinned() {
        try {
            new ProcessBuilder("sleep", "1.5").start().getInputStream().read();
        } catch (java.io.IOException error) {
            throw new IllegalStateException(error);
        }
    }

    /** One thread waits alone and a thousand in a pool, for as long as another is blocked. */
    private static void waits() throws InterruptedException {
        CountDownLatch latch = new CountDownLatch(1);
        try (ExecutorService pool = Executors.newVirtualThreadPerTaskExecutor()) {
            Thread.startVirtualThread(() -> alone(latch));
            for (int i = 0; i < 1000; i++) {
                pool.execute(() -> pooled(latch));
            }
            Thread.startVirtualThread(Virtual::pinned).join();
            latch.countDown();
        }
    }

    private static void work(long milliseconds) {
        try (ExecutorService pool = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < 20; i++) {
                pool.execute(() -> controller(milliseconds));
            }
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        System.out.println(0);
        if (arguments[0].equals("waits")) {
            waits();
        } else {
            work(Long.parseLong(arguments[0]));
        }
    }
}

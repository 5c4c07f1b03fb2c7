import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;
import java.util.zip.CRC32;

/** Collects garbage, unloads classes, deoptimises, faults and starts threads, all at once, for the given seconds. */
public class Soak {
    static volatile long sink;
    static volatile boolean isOver;

    public static class Plugin implements LongUnaryOperator {
        public long applyAsLong(long value) {
            for (int i = 0; i < 100; i++) {
                value = value * 31 + (value >>> 7);
            }
            return value;
        }
    }

    static class Loader extends ClassLoader {
        LongUnaryOperator load(byte[] code) throws ReflectiveOperationException {
            return (LongUnaryOperator) defineClass(null, code, 0, code.length).getConstructor().newInstance();
        }
    }

    interface Chore {
        void run() throws Exception;
    }

    static void allocate() {
        List<Object> kept = new ArrayList<>();
        for (int i = 0; i < 20_000; i++) {
            kept.add(i % 2 == 0 ? new byte[i % 2000] : "text" + i);
        }
        sink += IntStream.range(0, 5000).boxed().map(String::valueOf).sorted().mapToInt(String::length).sum();
        CRC32 sum = new CRC32();
        sum.update(new byte[1 << 16]);
        sink += kept.size() + sum.getValue();
    }

    /** Each new class breaks what the compiler assumed about the call. */
    static void reload() throws Exception {
        try (InputStream stream = Soak.class.getResourceAsStream("Soak$Plugin.class")) {
            byte[] code = stream.readAllBytes();
            for (int round = 0; round < 10; round++) {
                LongUnaryOperator plugin = new Loader().load(code);
                for (int i = 0; i < 20_000; i++) {
                    sink = plugin.applyAsLong(i);
                }
            }
        }
        System.gc();
    }

    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    /** HotSpot finds both of these by SIGSEGV. */
    static void fault() {
        for (int i = 0; i < 20_000; i++) {
            try {
                sink += (i % 5000 == 4999 ? null : "text").length();
            } catch (NullPointerException expected) {
                sink++;
            }
        }
        try {
            recurse(0);
        } catch (StackOverflowError expected) {
            sink++;
        }
    }

    static void churn() throws InterruptedException {
        Thread thread = new Thread(() -> {
            synchronized (Soak.class) {
                sink += IntStream.range(0, 20_000).map(Integer::reverse).sum();
            }
        }, "a short-lived thread, number " + sink % 1000);
        thread.start();
        thread.join();
    }

    public static void main(String[] arguments) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (Chore chore : List.<Chore>of(Soak::allocate, Soak::reload, Soak::fault, Soak::churn)) {
            threads.add(new Thread(() -> {
                try {
                    // Every chore gets some turns, however slow the machine.
                    for (int turn = 0; turn < 3 || !isOver; turn++) {
                        chore.run();
                    }
                } catch (Exception error) {
                    throw new IllegalStateException(error);
                }
            }));
        }
        threads.forEach(Thread::start);
        Thread.sleep(1000 * Long.parseLong(arguments[0]));
        isOver = true;
        for (Thread thread : threads) {
            thread.join();
        }
        long unloaded = java.lang.management.ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount();
        System.out.println(unloaded > 0 ? "ok" : "no class was unloaded");
    }
}

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Random;
import java.util.zip.Deflater;

/** Splits the given milliseconds of CPU time between zlib, arithmetic and calls, and prints what each really took. */
public class Main {
    static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
    static final byte[] INPUT = new byte[1 << 15];
    static final byte[] OUTPUT = new byte[1 << 16];
    static final Shape[] SHAPES = {new Square(), new Circle(), new Line()};
    static long sink;

    interface Shape {
        long area(long size);
    }

    static class Square implements Shape {
        public long area(long size) {
            return size * size;
        }
    }

    static class Circle implements Shape {
        public long area(long size) {
            return 3 * size * size;
        }
    }

    static class Line implements Shape {
        public long area(long size) {
            return 0;
        }
    }

    static void squeeze(Deflater deflater) {
        deflater.reset();
        deflater.setInput(INPUT);
        deflater.finish();
        while (!deflater.finished()) {
            sink += deflater.deflate(OUTPUT);
        }
    }

    static long mix(long value) {
        return (value ^ value >>> 29) * 0x9e3779b97f4a7c15L % 1000000007L; // the hot line
    }

    static void compute() {
        long value = sink;
        for (int i = 0; i < 50_000; i++) {
            value = mix(value + i);
        }
        sink = value;
    }

    /** Most of this is in stubs, prologues and the runtime, where HotSpot's own walk fails. */
    static void dispatch() {
        for (int i = 0; i < 30_000; i++) {
            sink += SHAPES[i % 3].area(i);
            if (i % 64 == 0) {
                System.arraycopy(INPUT, 0, OUTPUT, i % 7, 4096);
                sink += System.nanoTime() + new int[2][i % 5].length;
            }
        }
    }

    public static void main(String[] arguments) {
        Random random = new Random(1);
        for (int i = 0; i < INPUT.length; i++) {
            INPUT[i] = (byte) random.nextInt(16);
        }
        Deflater deflater = new Deflater();
        long[] percent = {50, 30, 20};
        long[] spent = new long[3];
        for (int round = 1; round <= 10; round++) {
            for (int part = 0; part < 3; part++) {
                long start = CLOCK.getCurrentThreadCpuTime() - spent[part];
                while (spent[part] < Long.parseLong(arguments[0]) * 1000 * percent[part] * round) {
                    for (int i = 0; i < 4; i++) {
                        switch (part) {
                            case 0:
                                squeeze(deflater);
                                break;
                            case 1:
                                compute();
                                break;
                            default:
                                dispatch();
                        }
                    }
                    spent[part] = CLOCK.getCurrentThreadCpuTime() - start;
                }
            }
        }
        System.out.println(spent[0] + " " + spent[1] + " " + spent[2]);
    }
}

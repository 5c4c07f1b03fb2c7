import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Runs the stages that its arguments name, or else the lines of its input, and prints each when it is done. */
public class Stages {
    static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
    static long sink;

    /** Takes 0.2 s of CPU time. */
    static void spin() {
        long end = CLOCK.getCurrentThreadCpuTime() + 200_000_000;
        while (CLOCK.getCurrentThreadCpuTime() < end) {
            for (int i = 0; i < 100_000; i++) {
                sink = sink * 31 + i;
            }
        }
    }

    static void first() {
        spin();
    }

    static void second() {
        spin();
    }

    static void nap() throws InterruptedException {
        Thread.sleep(500);
    }

    static void descend(int depth) {
        if (depth == 0) {
            spin();
        } else {
            descend(depth - 1);
        }
    }

    static void inThreads() throws InterruptedException {
        Thread named = new Thread(Stages::first, "a worker with a long name \u00e9\ud83d\ude80");
        Thread renamed = new Thread(() -> {
            Thread.currentThread().setName("a worker that renamed itself");
            second();
        });
        for (Thread thread : new Thread[] {named, renamed}) {
            thread.start();
            thread.join();
        }
    }

    static void run(String stage) throws InterruptedException {
        switch (stage) {
            case "first" -> first();
            case "second" -> second();
            case "nap" -> nap();
            case "deep" -> descend(300);
            case "threads" -> inThreads();
            case "look" -> System.out.println(Thread.activeCount() + " " + Thread.getAllStackTraces().size() + " "
                    + ManagementFactory.getRuntimeMXBean().getInputArguments());
            case "halt" -> Runtime.getRuntime().halt(0);
            default -> { }
        }
        System.out.println(stage);
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        for (String stage : arguments) {
            run(stage);
        }
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            run(line);
        }
    }
}

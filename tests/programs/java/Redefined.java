import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Its own agent, which gives Work0 the code of Work1 and then of Work2. The argument is the folder of classes. JDK 8 can compile it. */
public final class Redefined {
    private static Instrumentation agent;
    static long sum;

    private Redefined() {}

    static final class Work0 {
        static void loop() { for (int i = 0; i < 100_000; i++) sum += i * sum; } // the first
    }

    static final class Work1 {
        static void loop() { for (int i = 0; i < 100_000; i++) sum += i * sum; } // the second
    }

    static final class Work2 {
        static void loop() { for (int i = 0; i < 100_000; i++) sum += i * sum; } // the third
    }

    public static void premain(String options, Instrumentation given) {
        agent = given;
    }

    private static void spin() {
        for (long end = System.nanoTime() + 250_000_000; System.nanoTime() < end;) {
            Work0.loop();
        }
    }

    private static void first() {
        spin();
    }

    private static void second() {
        spin();
    }

    private static void third() {
        spin();
    }

    private static void redefine(String folder, String other) throws Exception {
        byte[] bytes = Files.readAllBytes(Paths.get(folder, "Redefined$" + other + ".class"));
        String renamed = new String(bytes, StandardCharsets.ISO_8859_1).replace(other, "Work0");
        agent.redefineClasses(new ClassDefinition(Work0.class, renamed.getBytes(StandardCharsets.ISO_8859_1)));
        System.gc();
    }

    public static void main(String[] arguments) throws Exception {
        first();
        redefine(arguments[0], "Work1");
        second();
        redefine(arguments[0], "Work2");
        third();
    }
}

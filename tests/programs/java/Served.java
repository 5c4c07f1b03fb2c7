/** Says that it has started, and then computes until it is ended. */
public final class Served {
    private static volatile long sink;

    private Served() {}

    private static void crunch() {
        for (int i = 0; i < 100_000; i++) {
            sink += i;
        }
    }

    public static void main(String[] arguments) {
        System.out.println(0);
        while (true) {
            crunch();
        }
    }
}

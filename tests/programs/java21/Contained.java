import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/** Virtual threads that wait in a thousand executors, and in scopes that one of those has opened. */
public final class Contained {
    private static final List<ExecutorService> POOLS = new ArrayList<>();

    private Contained() {}

    private static Object stay() {
        while (true) {
            LockSupport.park();
        }
    }

    private static Object pooled() {
        return stay();
    }

    private static Object outer() {
        return stay();
    }

    private static Object inner() {
        return stay();
    }

    /** By reflection, because the class is a preview that differs between versions. */
    private static void forkInNewScope(Callable<Object> task) throws ReflectiveOperationException {
        Class<?> type = Class.forName("java.util.concurrent.StructuredTaskScope");
        Object scope = type.isInterface() ? type.getMethod("open").invoke(null) : type.getConstructor().newInstance();
        Method fork = type.getMethod("fork", Callable.class);
        for (int i = 0; i < 1000; i++) {
            fork.invoke(scope, task);
        }
    }

    private static Object openScopes() throws ReflectiveOperationException {
        forkInNewScope(Contained::outer);
        forkInNewScope(Contained::inner);
        return stay();
    }

    private static void submitToNewPool(Callable<Object> task) {
        POOLS.add(Executors.newVirtualThreadPerTaskExecutor());
        POOLS.getLast().submit(task);
    }

    public static void main(String[] arguments) throws InterruptedException {
        System.out.println(0);
        submitToNewPool(Contained::openScopes);
        for (int i = 0; i < 1000; i++) {
            submitToNewPool(Contained::pooled);
        }
        Thread.sleep(1500);
    }
}

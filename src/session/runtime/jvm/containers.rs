//! Lists virtual threads, which JVMTI cannot. The JDK keeps all threads in a tree of containers for its thread dumps.

use super::interface::{Field, Jni, Object};

pub struct Containers {
    jni: Jni,
    root: Object,
    children: u64,
    threads: u64,
    to_array: u64,
    virtual_class: Object,
    carrier: Field,
}

impl Containers {
    /// It holds references of the caller's present frame.
    pub fn new(jni: Jni) -> Option<Self> {
        let (all, one) =
            (jni.class(c"jdk/internal/vm/ThreadContainers")?, jni.class(c"jdk/internal/vm/ThreadContainer")?);
        let (stream, virtual_class) =
            (jni.class(c"java/util/stream/Stream")?, jni.class(c"java/lang/VirtualThread")?);
        Some(Self {
            jni,
            root: jni
                .call_static(all, jni.static_method(all, c"root", c"()Ljdk/internal/vm/ThreadContainer;")?)?,
            children: jni.method(one, c"children", c"()Ljava/util/stream/Stream;")?,
            threads: jni.method(one, c"threads", c"()Ljava/util/stream/Stream;")?,
            to_array: jni.method(stream, c"toArray", c"()[Ljava/lang/Object;")?,
            virtual_class,
            carrier: jni.field(virtual_class, c"carrierThread", c"Ljava/lang/Thread;")?,
        })
    }

    /// Whether it is a virtual thread that has no carrier.
    pub fn is_unmounted(&self, thread: Object) -> bool {
        self.jni.is_instance(thread, self.virtual_class) && self.jni.object_in(thread, self.carrier).is_none()
    }

    /// Visits the thread after the first `skipped`, and then one in `stride`. Returns how many threads there are.
    pub fn visit_some(&self, mut skipped: usize, stride: usize, mut visit: impl FnMut(Object)) -> usize {
        let (jni, mut total) = (self.jni, 0);
        let mut pending = Vec::from_iter(jni.keep(self.root));
        while let Some(container) = pending.pop() {
            jni.with_frame(|| {
                let (threads, count) = self.list(container, self.threads)?;
                total += count;
                while skipped < count {
                    jni.with_frame(|| jni.element(threads, skipped).map(&mut visit));
                    skipped = skipped.saturating_add(stride);
                }
                skipped -= count;
                let (children, count) = self.list(container, self.children)?;
                pending.extend(
                    (0..count).filter_map(|index| jni.with_frame(|| jni.keep(jni.element(children, index)?))),
                );
                Some(())
            });
            jni.release(container);
        }
        total
    }

    /// An array, and its length.
    fn list(&self, container: Object, method: u64) -> Option<(Object, usize)> {
        let array = self.jni.call(self.jni.call(container, method)?, self.to_array)?;
        Some((array, self.jni.length(array)))
    }
}

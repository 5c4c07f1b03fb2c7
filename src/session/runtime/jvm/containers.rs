//! Lists virtual threads, which JVMTI cannot. The JDK keeps all threads in containers for its thread dumps.
//!
//! A container is the root, or in a registry, or a scope that a listed thread has opened. The JDK's `children`
//! would find them too, but each call goes through the whole registry, and allocates for each thread.

use super::interface::{Field, Jni, Object};

pub struct Containers {
    jni: Jni,
    root: Object,
    /// A set of weak references.
    registry: Object,
    container_class: Object,
    virtual_class: Object,
    threads: u64,
    set_iterator: u64,
    stream_iterator: u64,
    has_next: u64,
    next: u64,
    referent: u64,
    innermost_scope: Field,
    outer_scope: Field,
    carrier: Field,
}

impl Containers {
    /// It holds references of the caller's present frame.
    pub fn new(jni: Jni) -> Option<Self> {
        let (all, one) =
            (jni.class(c"jdk/internal/vm/ThreadContainers")?, jni.class(c"jdk/internal/vm/ThreadContainer")?);
        let (iterator, virtual_class) =
            (jni.class(c"java/util/Iterator")?, jni.class(c"java/lang/VirtualThread")?);
        let iterator_of = |class| jni.method(jni.class(class)?, c"iterator", c"()Ljava/util/Iterator;");
        let scope_in = |class, name| jni.field(jni.class(class)?, name, c"Ljdk/internal/vm/StackableScope;");
        Some(Self {
            jni,
            root: jni
                .call_static(all, jni.static_method(all, c"root", c"()Ljdk/internal/vm/ThreadContainer;")?)?,
            registry: jni.static_object(all, c"CONTAINER_REGISTRY", c"Ljava/util/Set;")?,
            container_class: one,
            virtual_class,
            threads: jni.method(one, c"threads", c"()Ljava/util/stream/Stream;")?,
            set_iterator: iterator_of(c"java/util/Set")?,
            stream_iterator: iterator_of(c"java/util/stream/BaseStream")?,
            has_next: jni.method(iterator, c"hasNext", c"()Z")?,
            next: jni.method(iterator, c"next", c"()Ljava/lang/Object;")?,
            referent: jni.method(jni.class(c"java/lang/ref/Reference")?, c"get", c"()Ljava/lang/Object;")?,
            innermost_scope: scope_in(c"java/lang/Thread", c"headStackableScopes")?,
            outer_scope: scope_in(c"jdk/internal/vm/StackableScope", c"previous")?,
            carrier: jni.field(virtual_class, c"carrierThread", c"Ljava/lang/Thread;")?,
        })
    }

    /// Whether it is a virtual thread that has no carrier.
    pub fn is_unmounted(&self, thread: Object) -> bool {
        self.jni.is_instance(thread, self.virtual_class) && self.jni.object_in(thread, self.carrier).is_none()
    }

    pub fn for_each_thread(&self, mut visit: impl FnMut(Object)) {
        self.visit_with_scopes(self.root, &mut visit);
        self.iterate(self.registry, self.set_iterator, |reference| {
            if let Some(container) = self.jni.call(reference, self.referent) {
                self.visit_with_scopes(container, &mut visit);
            }
        });
    }

    /// Visits its threads, and those of the scopes that they have opened, to any depth.
    fn visit_with_scopes(&self, container: Object, visit: &mut impl FnMut(Object)) {
        let (jni, mut scopes) = (self.jni, Vec::new());
        self.visit_own(container, &mut scopes, visit);
        while let Some(scope) = scopes.pop() {
            if jni.is_instance(scope, self.container_class) {
                self.visit_own(scope, &mut scopes, visit);
            }
            scopes.extend(jni.with_frame(|| jni.keep(jni.object_in(scope, self.outer_scope)?)));
            jni.release(scope);
        }
    }

    /// Adds each thread's innermost scope to `scopes`, as a kept reference.
    fn visit_own(&self, container: Object, scopes: &mut Vec<Object>, visit: &mut impl FnMut(Object)) {
        let jni = self.jni;
        jni.with_frame(|| {
            self.iterate(jni.call(container, self.threads)?, self.stream_iterator, |thread| {
                scopes.extend(jni.object_in(thread, self.innermost_scope).and_then(|scope| jni.keep(scope)));
                visit(thread);
            })
        });
    }

    /// An array would take room in the host's heap for each element.
    fn iterate(&self, source: Object, iterator_of: u64, mut visit: impl FnMut(Object)) -> Option<()> {
        let jni = self.jni;
        jni.with_frame(|| {
            let iterator = jni.call(source, iterator_of)?;
            while jni.call_boolean(iterator, self.has_next) {
                jni.with_frame(|| jni.call(iterator, self.next).map(&mut visit))?;
            }
            Some(())
        })
    }
}

// A JVMTI agent that embeds the profiler. It leaves the JVM's start-up out of cpu.pb.gz.
//
//   cc -shared -fPIC -I include -I $JAVA_HOME/include -I $JAVA_HOME/include/linux examples/jvmti_agent.c
//      -L target/release -lsigprof -Wl,-rpath,$PWD/target/release -o libagent.so
//   java -agentpath:./libagent.so Main
#include <jvmti.h>
#include <sigprof.h>
#include <stdio.h>

// The library finds the JVM by itself, so the profile has Java's names.
static void JNICALL on_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
  (void)jvmti, (void)jni, (void)thread;
  if (profiler_start("file=cpu.pb.gz,freq=1000") != 0) fprintf(stderr, "agent: %s\n", profiler_last_error());
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *jni) {
  (void)jvmti, (void)jni;
  if (profiler_stop() != 0) fprintf(stderr, "agent: %s\n", profiler_last_error());
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
  (void)options, (void)reserved;
  jvmtiEnv *jvmti;
  if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK) return JNI_ERR;
  jvmtiEventCallbacks callbacks = {.VMInit = on_init, .VMDeath = on_death};
  (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
  (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
  (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
  return JNI_OK;
}

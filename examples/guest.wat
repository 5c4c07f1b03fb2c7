;; In each round, `heavy` takes three times as long as `light`, and then the host has a turn.
(module
  (import "host" "work" (func $host_work (param i64) (result i64)))

  (func $mix (param $state i64) (param $steps i32) (result i64)
    (loop $again
      (local.set $state
        (i64.add
          (i64.mul
            (i64.xor (local.get $state) (i64.shr_u (local.get $state) (i64.const 29)))
            (i64.const 0x2545f4914f6cdd1d))
          (i64.const 1)))
      (br_if $again (local.tee $steps (i32.sub (local.get $steps) (i32.const 1)))))
    (local.get $state))

  (func $heavy (param $state i64) (result i64)
    (call $mix (local.get $state) (i32.const 1500000)))

  (func $light (param $state i64) (result i64)
    (call $mix (local.get $state) (i32.const 500000)))

  (func $ask_host (param $state i64) (result i64)
    (call $host_work (local.get $state)))

  (func $round (param $state i64) (result i64)
    (call $ask_host (call $light (call $heavy (local.get $state)))))

  (func $warm_up (export "warm_up") (result i64)
    (call $mix (i64.const 0) (i32.const 50000000)))

  (func $run (export "run") (param $rounds i32) (result i64)
    (local $state i64)
    (loop $again
      (local.set $state (call $round (local.get $state)))
      (br_if $again (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
    (local.get $state)))

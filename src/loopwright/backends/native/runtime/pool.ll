; A pool of threads that runs one parallel loop at a time. `lw.relax` stands for the CPU's hint that
; it is spinning.
;
; Threads claim iterations by counting `unclaimed` down, and only then read what the loop is: it
; cannot end while they hold a claim. So workers neither join nor leave a loop, and its caller waits
; for iterations, never for a worker that was slow to wake.

@lw.owner = internal global i32 0, align 64  ; the process that is using the pool, if any
@lw.process = internal global i32 0          ; the process in which the workers live
@lw.workers = internal global i64 0

@lw.unclaimed = internal global i64 0, align 64
@lw.threads = internal global i64 0
@lw.count = internal global i64 0
@lw.task = internal global ptr null
@lw.context = internal global ptr null
@lw.unfinished = internal global i64 0, align 64

@lw.sleepers = internal global i64 0, align 64
@lw.mutex = internal global [16 x i64] zeroinitializer
@lw.wakeup = internal global [16 x i64] zeroinitializer

declare i32 @getpid()
declare i32 @sched_yield()
declare i32 @clock_gettime(i32, ptr)
declare i32 @pthread_attr_init(ptr)
declare i32 @pthread_attr_setstacksize(ptr, i64)
declare i32 @pthread_attr_destroy(ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_mutex_init(ptr, ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_cond_init(ptr, ptr)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_cond_broadcast(ptr)

; Calls `task(context, begin, end)` on ranges that together cover 0 to `count`.
;
; How much work that is may be known only at run time, and under ten microseconds' worth is done
; sooner than shared. So a loop that `was_short` last time runs one iteration, and looks at the clock.
define weak void @lw.parallel(ptr %task, ptr %context, i64 %count, i64 %threads, ptr %was_short) nounwind {
entry:
  %is_trivial = icmp ult i64 %count, 2
  br i1 %is_trivial, label %trivial, label %start
trivial:
  call void %task(ptr %context, i64 0, i64 %count)
  ret void
start:
  %start_time = call i64 @lw.nanoseconds()
  %last_time = load atomic i8, ptr %was_short monotonic, align 1
  %is_doubtful = icmp ne i8 %last_time, 0
  br i1 %is_doubtful, label %probe, label %share
probe:
  call void %task(ptr %context, i64 0, i64 1)
  %probe_time = call i64 @lw.nanoseconds()
  %each = sub i64 %probe_time, %start_time
  %others = sub i64 %count, 1
  %expected = mul i64 %each, %others
  %is_little = icmp ult i64 %expected, 10000
  br i1 %is_little, label %alone, label %share
alone:
  call void %task(ptr %context, i64 1, i64 %count)
  br label %finish
share:
  %first = phi i64 [ 0, %start ], [ 1, %probe ]
  call void @lw.share(ptr %task, ptr %context, i64 %first, i64 %count, i64 %threads)
  br label %finish
finish:
  ; Timed even when it ran alone: the first iteration, such as an empty row, may mislead.
  %end_time = call i64 @lw.nanoseconds()
  %taken = sub i64 %end_time, %start_time
  %is_short = icmp ult i64 %taken, 30000  ; waking the workers is part of it
  %this_time = zext i1 %is_short to i8
  store atomic i8 %this_time, ptr %was_short monotonic, align 1
  ret void
}

; Of the wall clock, whose number all systems share. If it jumps, one loop is shared in vain.
define internal i64 @lw.nanoseconds() nounwind {
entry:
  %time = alloca [2 x i64]
  call i32 @clock_gettime(i32 0, ptr %time)
  %parts = load [2 x i64], ptr %time
  %seconds = extractvalue [2 x i64] %parts, 0
  %fraction = extractvalue [2 x i64] %parts, 1
  %whole = mul i64 %seconds, 1000000000
  %total = add i64 %whole, %fraction
  ret i64 %total
}

define internal void @lw.share(ptr %task, ptr %context, i64 %first, i64 %count, i64 %threads) nounwind {
look:
  ; An owner other than this process is the parent from which it was forked, and does not count.
  %process = call i32 @getpid()
  %owner = load atomic i32, ptr @lw.owner monotonic, align 4
  %is_busy = icmp eq i32 %owner, %process
  br i1 %is_busy, label %alone, label %acquire
acquire:
  %swap = cmpxchg ptr @lw.owner, i32 %owner, i32 %process acquire monotonic
  %is_ours = extractvalue { i32, i1 } %swap, 1
  br i1 %is_ours, label %publish, label %alone
alone:
  call void %task(ptr %context, i64 %first, i64 %count)
  ret void
publish:
  %left = sub i64 %count, %first
  call void @lw.staff(i32 %process, i64 %threads)
  store ptr %task, ptr @lw.task
  store ptr %context, ptr @lw.context
  store i64 %count, ptr @lw.count
  store atomic i64 %threads, ptr @lw.threads monotonic, align 8
  store atomic i64 %left, ptr @lw.unfinished monotonic, align 8
  store atomic i64 %left, ptr @lw.unclaimed seq_cst, align 8
  %sleepers = load atomic i64, ptr @lw.sleepers seq_cst, align 8
  %are_awake = icmp eq i64 %sleepers, 0
  br i1 %are_awake, label %work, label %wake
wake:
  call i32 @pthread_mutex_lock(ptr @lw.mutex)
  call i32 @pthread_mutex_unlock(ptr @lw.mutex)
  call i32 @pthread_cond_broadcast(ptr @lw.wakeup)
  br label %work
work:
  call void @lw.work()
  br label %wait
wait:
  %spins = phi i64 [ 0, %work ], [ %more, %spin ], [ %spins, %yield ]
  %unfinished = load atomic i64, ptr @lw.unfinished acquire, align 8
  %is_over = icmp eq i64 %unfinished, 0
  br i1 %is_over, label %done, label %idle
idle:
  %is_patient = icmp ult i64 %spins, 2000
  br i1 %is_patient, label %spin, label %yield
spin:
  call void @lw.relax()
  %more = add i64 %spins, 1
  br label %wait
yield:
  call i32 @sched_yield()
  br label %wait
done:
  store atomic i32 0, ptr @lw.owner release, align 4
  ret void
}

; Claims and runs iterations until none is left. A claim is a share of what is left (guided
; self-scheduling: Polychronopoulos and Kuck, 1987), so there are few, and the last are small.
define internal void @lw.work() noinline nounwind {
entry:
  br label %look
look:
  %finished = phi i64 [ 0, %entry ], [ %finished, %claim ], [ %more, %run ]
  %left = load atomic i64, ptr @lw.unclaimed monotonic, align 8
  %is_drained = icmp eq i64 %left, 0
  br i1 %is_drained, label %report, label %claim
claim:
  %threads = load atomic i64, ptr @lw.threads monotonic, align 8
  %shares = shl i64 %threads, 1
  %share = udiv i64 %left, %shares
  %taken = call i64 @llvm.umax(i64 %share, i64 1)
  %rest = sub i64 %left, %taken
  %swap = cmpxchg ptr @lw.unclaimed, i64 %left, i64 %rest acquire monotonic
  %is_ours = extractvalue { i64, i1 } %swap, 1
  br i1 %is_ours, label %run, label %look
run:
  %task = load ptr, ptr @lw.task
  %context = load ptr, ptr @lw.context
  %count = load i64, ptr @lw.count
  %begin = sub i64 %count, %left
  %end = sub i64 %count, %rest
  call void %task(ptr %context, i64 %begin, i64 %end)
  %more = add i64 %finished, %taken
  br label %look
report:
  atomicrmw sub ptr @lw.unfinished, i64 %finished release
  ret void
}

; A worker spins for about a tenth of a millisecond after each loop, and then sleeps.
define internal ptr @lw.worker(ptr %number) nounwind {
entry:
  br label %look
look:
  %spins = phi i64 [ 0, %entry ], [ 0, %work ], [ %more, %spin ], [ 0, %rise ]
  %is_needed = call i1 @lw.is_needed(ptr %number)
  br i1 %is_needed, label %work, label %spin
work:
  call void @lw.work()
  br label %look
spin:
  call void @lw.relax()
  %more = add i64 %spins, 1
  %is_patient = icmp ult i64 %spins, 5000
  br i1 %is_patient, label %look, label %retire
retire:
  ; Either the caller of the next loop sees a sleeper, or we see its loop.
  call i32 @pthread_mutex_lock(ptr @lw.mutex)
  atomicrmw add ptr @lw.sleepers, i64 1 seq_cst
  %is_needed_after_all = call i1 @lw.is_needed(ptr %number)
  br i1 %is_needed_after_all, label %rise, label %sleep
sleep:
  call i32 @pthread_cond_wait(ptr @lw.wakeup, ptr @lw.mutex)
  br label %rise
rise:
  atomicrmw sub ptr @lw.sleepers, i64 1 seq_cst
  call i32 @pthread_mutex_unlock(ptr @lw.mutex)
  br label %look
}

define internal i1 @lw.is_needed(ptr %number) nounwind {
entry:
  %left = load atomic i64, ptr @lw.unclaimed seq_cst, align 8
  %threads = load atomic i64, ptr @lw.threads monotonic, align 8
  %rank = ptrtoint ptr %number to i64
  %has_work = icmp ne i64 %left, 0
  %is_invited = icmp ult i64 %rank, %threads
  %is_needed = and i1 %has_work, %is_invited
  ret i1 %is_needed
}

; Starts workers until, with the caller, there are `threads`, or the system will give no more.
define internal void @lw.staff(i32 %process, i64 %threads) nounwind {
entry:
  %thread = alloca ptr
  %attributes = alloca [16 x i64]
  %home = load i32, ptr @lw.process
  %is_home = icmp eq i32 %home, %process
  br i1 %is_home, label %count, label %reset
reset:
  ; This is the first loop, or the first since a fork, which no thread survives.
  store i32 %process, ptr @lw.process
  store i64 0, ptr @lw.workers
  store i64 0, ptr @lw.sleepers
  store i64 0, ptr @lw.unclaimed
  call i32 @pthread_mutex_init(ptr @lw.mutex, ptr null)
  call i32 @pthread_cond_init(ptr @lw.wakeup, ptr null)
  br label %count
count:
  %workers = load i64, ptr @lw.workers
  %rank = add i64 %workers, 1
  %is_short = icmp ult i64 %rank, %threads
  br i1 %is_short, label %hire, label %done
hire:
  %number = inttoptr i64 %rank to ptr
  call i32 @pthread_attr_init(ptr %attributes)
  call i32 @pthread_attr_setstacksize(ptr %attributes, i64 8388608)
  %error = call i32 @pthread_create(ptr %thread, ptr %attributes, ptr @lw.worker, ptr %number)
  call i32 @pthread_attr_destroy(ptr %attributes)
  %has_started = icmp eq i32 %error, 0
  br i1 %has_started, label %hired, label %done
hired:
  store i64 %rank, ptr @lw.workers
  br label %count
done:
  ret void
}

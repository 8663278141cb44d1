; Ctrl-C. Python cannot run a signal handler while we compute, so for the length of a call on its
; main thread we stand in for it with one that stops the call.

@lw.watched = internal global ptr null
@lw.saved_action = internal global [32 x i64] zeroinitializer
; Larger than any system's `struct sigaction`, all of which begin with the handler.
@lw.action = internal constant { ptr, [31 x i64] } { ptr @lw.interrupt, [31 x i64] zeroinitializer }

declare i32 @sigaction(i32, ptr, ptr)

define internal void @lw.interrupt(i32 %signal) nounwind {
entry:
  %call = load volatile ptr, ptr @lw.watched
  store volatile i64 -1, ptr %call  ; Status.INTERRUPTED
  ret void
}

define weak void @lw.watch(ptr %call, i1 %is_wanted) nounwind {
entry:
  br i1 %is_wanted, label %install, label %done
install:
  store volatile ptr %call, ptr @lw.watched
  call i32 @sigaction(i32 2, ptr @lw.action, ptr @lw.saved_action)  ; SIGINT
  br label %done
done:
  ret void
}

define weak void @lw.unwatch(i1 %is_wanted) nounwind {
entry:
  br i1 %is_wanted, label %restore, label %done
restore:
  call i32 @sigaction(i32 2, ptr @lw.saved_action, ptr null)
  br label %done
done:
  ret void
}

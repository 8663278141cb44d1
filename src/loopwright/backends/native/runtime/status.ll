; How a call stops.
;
; All the functions and threads of one call share a record of words:
;   0  the status: zero while all is well, and whatever stopped the call from then on
;   1  a lock, 2 the live blocks and 3 the spare blocks of its heap
;   4  onwards, the values that the message about a failure will show

; Records a failure, unless another came first.
define weak void @lw.fail(ptr %call, i64 %status, ptr %values, i64 %bytes) cold nounwind {
entry:
  %swap = cmpxchg ptr %call, i64 0, i64 %status monotonic monotonic
  %is_first = extractvalue { i64, i1 } %swap, 1
  %kept = select i1 %is_first, i64 %bytes, i64 0
  %details = getelementptr i64, ptr %call, i64 4
  call void @llvm.memcpy(ptr %details, ptr %values, i64 %kept, i1 false)
  ret void
}

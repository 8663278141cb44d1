; The memory of one call.
;
; Nothing goes back to the system before the call ends: a freed block becomes a spare, for the
; call's next allocation. So a stale memref always points into the call's own memory, the end of
; the call finds every block however it came about, and a buffer in a loop stays warm in the cache.

%lw.block = type { ptr, i64, ptr }  ; the next block, the bytes after this header, the data

declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare i32 @sched_yield()

; Aligned data, or null if it is not to be had.
define weak noalias ptr @lw.allocate(ptr %call, i64 %bytes, i64 %alignment, i1 %zeroed) nounwind {
entry:
  %needed = add i64 %bytes, %alignment
  %live = getelementptr i64, ptr %call, i64 2
  %spares = getelementptr i64, ptr %call, i64 3
  %is_sane = icmp ult i64 %bytes, u0x1000000000000
  br i1 %is_sane, label %begin, label %refuse
refuse:
  ret ptr null
begin:
  call void @lw.lock(ptr %call)
  br label %search
search:
  %link = phi ptr [ %spares, %begin ], [ %spare, %measure ]
  %spare = load ptr, ptr %link
  %is_last = icmp eq ptr %spare, null
  br i1 %is_last, label %grow, label %measure
measure:
  %room.at = getelementptr %lw.block, ptr %spare, i64 0, i32 1
  %room = load i64, ptr %room.at
  %fits = icmp uge i64 %room, %needed
  br i1 %fits, label %reuse, label %search
reuse:
  %rest = load ptr, ptr %spare
  store ptr %rest, ptr %link
  %stale = select i1 %zeroed, i64 %bytes, i64 0
  br label %place
grow:
  ; Having outgrown the spares, leave slack, so that ever larger requests do not add up.
  %has_spares = icmp ne ptr %link, %spares
  %half = lshr i64 %needed, 1
  %slack = select i1 %has_spares, i64 %half, i64 0
  %capacity = add i64 %needed, %slack
  %total = add i64 %capacity, 24
  br i1 %zeroed, label %clean, label %dirty
clean:
  %zeros = call ptr @calloc(i64 %total, i64 1)
  br label %grown
dirty:
  %anything = call ptr @malloc(i64 %total)
  br label %grown
grown:
  %new = phi ptr [ %zeros, %clean ], [ %anything, %dirty ]
  %is_exhausted = icmp eq ptr %new, null
  br i1 %is_exhausted, label %give_up, label %label
give_up:
  call void @lw.unlock(ptr %call)
  ret ptr null
label:
  %capacity.at = getelementptr %lw.block, ptr %new, i64 0, i32 1
  store i64 %capacity, ptr %capacity.at
  br label %place
place:
  %block = phi ptr [ %spare, %reuse ], [ %new, %label ]
  %to_clear = phi i64 [ %stale, %reuse ], [ 0, %label ]
  %start = getelementptr %lw.block, ptr %block, i64 1
  %low_bits = sub i64 %alignment, 1
  %high_bits = sub i64 0, %alignment
  %beyond = getelementptr i8, ptr %start, i64 %low_bits
  %data = call ptr @llvm.ptrmask(ptr %beyond, i64 %high_bits)
  %data.at = getelementptr %lw.block, ptr %block, i64 0, i32 2
  store ptr %data, ptr %data.at
  call void @lw.push(ptr %live, ptr %block)
  call void @lw.unlock(ptr %call)
  call void @llvm.memset(ptr %data, i8 0, i64 %to_clear, i1 false)
  ret ptr %data
}

; Makes a spare of the block that holds `data`. Returns 0 if it was live, 1 if it was a spare
; already, and 2 if there is no such block.
define weak i64 @lw.free(ptr %call, ptr %data) nounwind {
entry:
  %live = getelementptr i64, ptr %call, i64 2
  %spares = getelementptr i64, ptr %call, i64 3
  call void @lw.lock(ptr %call)
  %first = call ptr @lw.unlink(ptr %live, ptr %data)
  %was_live = icmp ne ptr %first, null
  br i1 %was_live, label %keep, label %search
search:
  %second = call ptr @lw.unlink(ptr %spares, ptr %data)
  %was_spare = icmp ne ptr %second, null
  br i1 %was_spare, label %keep, label %done
keep:
  %block = phi ptr [ %first, %entry ], [ %second, %search ]
  %found = phi i64 [ 0, %entry ], [ 1, %search ]
  call void @lw.push(ptr %spares, ptr %block)
  br label %done
done:
  %answer = phi i64 [ %found, %keep ], [ 2, %search ]
  call void @lw.unlock(ptr %call)
  ret i64 %answer
}

; Gives the caller the block that holds a result, to pass to `free`; null if no block holds it.
define weak ptr @lw.disown(ptr %call, ptr %data) nounwind {
entry:
  %spares = getelementptr i64, ptr %call, i64 3
  call i64 @lw.free(ptr %call, ptr %data)
  %block = call ptr @lw.unlink(ptr %spares, ptr %data)
  ret ptr %block
}

; Returns all of the call's memory to the system.
define weak void @lw.release(ptr %call) nounwind {
entry:
  %live = getelementptr i64, ptr %call, i64 2
  %spares = getelementptr i64, ptr %call, i64 3
  call void @lw.drain(ptr %live)
  call void @lw.drain(ptr %spares)
  ret void
}

define internal void @lw.drain(ptr %list) nounwind {
entry:
  br label %test
test:
  %block = load ptr, ptr %list
  %is_empty = icmp eq ptr %block, null
  br i1 %is_empty, label %done, label %pop
pop:
  %rest = load ptr, ptr %block
  store ptr %rest, ptr %list
  call void @free(ptr %block)
  br label %test
done:
  ret void
}

define internal void @lw.push(ptr %list, ptr %block) nounwind {
entry:
  %rest = load ptr, ptr %list
  store ptr %rest, ptr %block
  store ptr %block, ptr %list
  ret void
}

; Takes the block that holds `data` out of a list, and returns it, or null.
define internal ptr @lw.unlink(ptr %list, ptr %data) nounwind {
entry:
  br label %search
search:
  %link = phi ptr [ %list, %entry ], [ %block, %compare ]
  %block = load ptr, ptr %link
  %is_last = icmp eq ptr %block, null
  br i1 %is_last, label %done, label %compare
compare:
  %held.at = getelementptr %lw.block, ptr %block, i64 0, i32 2
  %held = load ptr, ptr %held.at
  %is_it = icmp eq ptr %held, %data
  br i1 %is_it, label %found, label %search
found:
  %rest = load ptr, ptr %block
  store ptr %rest, ptr %link
  br label %done
done:
  ret ptr %block
}

define internal void @lw.lock(ptr %call) nounwind {
entry:
  %lock = getelementptr i64, ptr %call, i64 1
  br label %try
try:
  %held = atomicrmw xchg ptr %lock, i64 1 acquire
  %is_ours = icmp eq i64 %held, 0
  br i1 %is_ours, label %done, label %wait
wait:
  call i32 @sched_yield()
  br label %try
done:
  ret void
}

define internal void @lw.unlock(ptr %call) nounwind {
entry:
  %lock = getelementptr i64, ptr %call, i64 1
  store atomic i64 0, ptr %lock release, align 8
  ret void
}

target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [512 x i8] undef, align 4

define internal void @barrier() alwaysinline convergent {
b0:
  call void @llvm.amdgcn.s.barrier()
  ret void
}

define internal void @put(ptr addrspace(1) %words, i32 %value) alwaysinline {
b0:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %words, i32 %item
  store i32 %value, ptr addrspace(1) %own, align 4
  ret void
}

define internal void @reverse(ptr addrspace(1) %words, i1 %waits) alwaysinline convergent {
b0:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(3) @tile, i32 %item
  store i32 %item, ptr addrspace(3) %own, align 4
  br i1 %waits, label %wait, label %read
wait:
  call void @barrier()
  br label %read
read:
  %mirror = sub i32 127, %item
  %other = getelementptr i32, ptr addrspace(3) @tile, i32 %mirror
  %value = load i32, ptr addrspace(3) %other, align 4
  call void @put(ptr addrspace(1) %words, i32 %value)
  ret void
}

define protected amdgpu_kernel void @reversed(ptr addrspace(1) %words, i64 %host) !reqd_work_group_size !{i32 128, i32 1, i32 1} {
b0:
  call void @reverse(ptr addrspace(1) %words, i1 true)
  ret void
}

define protected amdgpu_kernel void @without_barrier(ptr addrspace(1) %words, i64 %host) {
b0:
  call void @reverse(ptr addrspace(1) %words, i1 false)
  ret void
}

define protected amdgpu_kernel void @next_lane(ptr addrspace(1) %words, i64 %host) "amdgpu-flat-work-group-size"="1,256" {
b0:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %next = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  %times_four = shl i32 %next, 2
  %address = add i32 %times_four, 4
  %value = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %item)
  call void @put(ptr addrspace(1) %words, i32 %value)
  ret void
}

define protected amdgpu_kernel void @split_at_32(ptr addrspace(1) %words, i64 %host) {
b0:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %is_low = icmp ult i32 %item, 32
  br i1 %is_low, label %low, label %high
low:
  call void @barrier()
  br label %end
high:
  call void @barrier()
  br label %end
end:
  call void @put(ptr addrspace(1) %words, i32 1)
  ret void
}

define internal i1 @try_lock(ptr addrspace(1) %words) alwaysinline {
b0:
  %state = atomicrmw xchg ptr addrspace(1) %words, i32 1 syncscope("agent") monotonic
  %has_won = icmp eq i32 %state, 0
  ret i1 %has_won
}

define internal void @count_and_unlock(ptr addrspace(1) %words) alwaysinline {
b0:
  %counter = getelementptr i32, ptr addrspace(1) %words, i32 1
  %before = load i32, ptr addrspace(1) %counter, align 4
  %after = add i32 %before, 1
  store i32 %after, ptr addrspace(1) %counter, align 4
  fence syncscope("agent") seq_cst
  store atomic i32 0, ptr addrspace(1) %words syncscope("agent") monotonic, align 4
  ret void
}

define protected amdgpu_kernel void @unlock_after_loop(ptr addrspace(1) %words, i64 %host) {
b0:
  br label %spin
spin:
  %has_won = call i1 @try_lock(ptr addrspace(1) %words)
  br i1 %has_won, label %end, label %again
again:
  br label %spin
end:
  call void @count_and_unlock(ptr addrspace(1) %words)
  ret void
}

define protected amdgpu_kernel void @unlock_inside_loop(ptr addrspace(1) %words, i64 %host) {
b0:
  br label %spin
spin:
  %has_won = call i1 @try_lock(ptr addrspace(1) %words)
  br i1 %has_won, label %inside, label %join
inside:
  call void @count_and_unlock(ptr addrspace(1) %words)
  br label %join
join:
  br i1 %has_won, label %end, label %spin
end:
  ret void
}

define protected amdgpu_kernel void @to_host(ptr addrspace(1) %words, ptr addrspace(1) %host) {
b0:
  call void @put(ptr addrspace(1) %host, i32 1)
  ret void
}

define protected amdgpu_kernel void @unset_local(ptr addrspace(1) %words, i64 %host) {
b0:
  %local = alloca [4 x i8], align 4, addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %local to ptr
  %value = load i32, ptr %flat, align 4
  call void @put(ptr addrspace(1) %words, i32 %value)
  ret void
}

declare void @llvm.amdgcn.s.barrier()
declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)
declare i32 @llvm.amdgcn.ds.bpermute(i32, i32)

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}

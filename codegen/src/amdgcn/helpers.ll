@polygpu.vote = internal addrspace(3) global i32 undef, align 4

define internal void @polygpu.barrier() alwaysinline convergent nounwind {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

define internal i1 @polygpu.barrier_any(i1 %vote) alwaysinline convergent nounwind {
  store atomic i32 0, ptr addrspace(3) @polygpu.vote syncscope("workgroup") monotonic, align 4
  call void @polygpu.barrier()
  br i1 %vote, label %yes, label %count
yes:
  store atomic i32 1, ptr addrspace(3) @polygpu.vote syncscope("workgroup") monotonic, align 4
  br label %count
count:
  call void @polygpu.barrier()
  %votes = load atomic i32, ptr addrspace(3) @polygpu.vote syncscope("workgroup") monotonic, align 4
  call void @polygpu.barrier()
  %any = icmp ne i32 %votes, 0
  ret i1 %any
}

define internal i32 @polygpu.shuffle_down(i32 %value, i32 %distance, i32 %lanes) alwaysinline convergent nounwind {
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  %source = add i32 %lane, %distance
  %address = shl i32 %source, 2
  %moved = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %value)
  ret i32 %moved
}

declare void @llvm.amdgcn.s.barrier()
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)
declare i32 @llvm.amdgcn.ds.bpermute(i32, i32)

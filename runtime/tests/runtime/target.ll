; The variables and kernels of target.ptx, for AMD's GPUs. `measure` leaves its scratch memory alone.
target triple = "amdgcn-amd-amdhsa"

@table = protected addrspace(1) externally_initialized global [8 x i8] c"\0A\00\00\00\14\00\00\00", align 4
@linked = protected addrspace(1) externally_initialized global [8 x i8] zeroinitializer, align 4

define protected amdgpu_kernel void @bump(ptr addrspace(1) %scratch, ptr addrspace(1) %elements, i64 %slot) {
start:
  %index = trunc i64 %slot to i32
  %element = getelementptr i32, ptr addrspace(1) %elements, i32 %index
  %before = atomicrmw add ptr addrspace(1) %element, i32 1 syncscope("agent") monotonic
  ret void
}

define protected amdgpu_kernel void @bump_through(ptr addrspace(1) %scratch, ptr addrspace(1) %pointer) {
start:
  %element = load ptr, ptr addrspace(1) %pointer, align 8
  %before = atomicrmw add ptr %element, i32 1 syncscope("agent") monotonic
  ret void
}

define protected amdgpu_kernel void @measure(ptr addrspace(1) %scratch, ptr addrspace(1) %shape) {
start:
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %blocks = load i32, ptr addrspace(4) %hidden, align 4
  store i32 %blocks, ptr addrspace(1) %shape, align 4
  %sizes = getelementptr i8, ptr addrspace(4) %hidden, i64 12
  %size = load i16, ptr addrspace(4) %sizes, align 2
  %threads = zext i16 %size to i32
  %second = getelementptr i8, ptr addrspace(1) %shape, i64 4
  store i32 %threads, ptr addrspace(1) %second, align 4
  ret void
}

declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}

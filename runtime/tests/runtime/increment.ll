; The kernel of increment.ptx, for AMD's GPUs.
target triple = "amdgcn-amd-amdhsa"

define protected amdgpu_kernel void @increment(ptr addrspace(1) %status, ptr addrspace(1) %to, i64 %to_pitch, ptr addrspace(1) %from, i64 %from_pitch, i64 %columns, ptr addrspace(1) %mask) {
start:
  %block = call i32 @llvm.amdgcn.workgroup.id.x()
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %block, 32
  %narrow_column = add i32 %first, %thread
  %column = zext i32 %narrow_column to i64
  %is_inside = icmp ult i64 %column, %columns
  br i1 %is_inside, label %load, label %done
load:
  %narrow_row = call i32 @llvm.amdgcn.workgroup.id.y()
  %row = zext i32 %narrow_row to i64
  %in_row = mul i64 %column, 4
  %from_row = mul i64 %row, %from_pitch
  %from_offset = add i64 %from_row, %in_row
  %to_row = mul i64 %row, %to_pitch
  %to_offset = add i64 %to_row, %in_row
  %source = getelementptr i8, ptr addrspace(1) %from, i64 %from_offset
  %value = load i32, ptr addrspace(1) %source, align 4
  %is_poison = icmp eq i32 %value, 57005
  br i1 %is_poison, label %poison, label %choose
poison:
  store i32 1, ptr addrspace(1) %status, align 4
  br label %choose
choose:
  %has_mask = icmp ne ptr addrspace(1) %mask, null
  br i1 %has_mask, label %masked, label %store
masked:
  %is_odd = trunc i32 %value to i1
  br i1 %is_odd, label %flag, label %done
flag:
  %element = lshr i64 %to_offset, 2
  %own_flag = getelementptr i8, ptr addrspace(1) %mask, i64 %element
  store i8 1, ptr addrspace(1) %own_flag, align 1
  br label %store
store:
  %target = getelementptr i8, ptr addrspace(1) %to, i64 %to_offset
  %result = add i32 %value, 1
  store i32 %result, ptr addrspace(1) %target, align 4
  br label %done
done:
  ret void
}

declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workgroup.id.y()
declare i32 @llvm.amdgcn.workitem.id.x()

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}

# Calls the function in %rax with the address of the caller's top of stack, and gives its result in %rax.
# Every other register keeps its value.
        .text
        .globl __polygpu_saving_call
        .hidden __polygpu_saving_call
        .type __polygpu_saving_call, @function
__polygpu_saving_call:
        .cfi_startproc
        # The caller has moved its stack pointer without telling the unwinder.
        .cfi_undefined %rip
        push %rbp
        mov %rsp, %rbp
        .irp register, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        push %\register
        .endr
        mov %rax, %rsi
        sub $.Lstate_bytes, %rsp
        and $-64, %rsp

        mov .Lfeatures(%rip), %ebx
        test %ebx, %ebx
        jnz 1f
        mov $1, %eax
        cpuid
        or $1, %ecx
        mov %ecx, .Lfeatures(%rip)
        mov %ecx, %ebx
1:      test $.Lhas_xsave, %ebx
        jz 2f
        # xsave leaves most of its header as it finds it, and xrstor wants zeros there.
        lea 512(%rsp), %rdi
        mov $8, %ecx
        xor %eax, %eax
        rep stosq
        mov $.Lcomponents, %eax
        xor %edx, %edx
        xsave (%rsp)
        jmp 3f
2:      fxsave (%rsp)

        # A function expects an empty x87 stack.
3:      emms
        lea 16(%rbp), %rdi
        call *%rsi
        mov %rax, %rsi

        test $.Lhas_xsave, %ebx
        jz 4f
        mov $.Lcomponents, %eax
        xor %edx, %edx
        xrstor (%rsp)
        jmp 5f
4:      fxrstor (%rsp)
5:      mov %rsi, %rax
        lea -72(%rbp), %rsp
        .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rbx, rbp
        pop %\register
        .endr
        ret
        .cfi_endproc
        .size __polygpu_saving_call, . - __polygpu_saving_call

# The registers of x87, SSE, AVX, AVX-512 and APX, and the room that they take.
        .set .Lcomponents, 0x800e7
        .set .Lstate_bytes, 2688
        .set .Lhas_xsave, 1 << 27

# What cpuid has said, or 0. In a virtual machine it takes microseconds.
        .lcomm .Lfeatures, 4

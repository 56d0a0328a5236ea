//! What the LLVM IR for AMD says, what clang makes of it, and what the printer refuses.

use polygpu_arch::{ARCHITECTURES, Arch};
use polygpu_codegen::amdgcn;
use polygpu_ir::{filetest, parse};

use crate::support::{amd_assembly, module};

fn gfx942() -> &'static Arch {
    Arch::named("gfx942").unwrap()
}

/// The assembly of a module for each of AMD's architectures.
fn assemblies(items: &str) -> impl Iterator<Item = String> {
    let module = module("kernel", items);
    ARCHITECTURES.iter().filter(|arch| arch.is_amd()).map(move |arch| amd_assembly(&module, arch))
}

/// The numbers after each `key` of the metadata.
fn metadata(assembly: &str, key: &str) -> Vec<u32> {
    assembly.lines().filter_map(|line| line.split_once(key)?.1.trim().parse().ok()).collect()
}

#[test]
fn printed_form() {
    filetest::run("tests/backends/amdgcn_files", |input, name| {
        let module = parse(input, name).unwrap();
        assert!(amd_assembly(&module, gfx942()).contains("s_endpgm"));
        let text = amdgcn::print(&module, gfx942()).unwrap();
        // The helpers are the same in every module.
        text.split("\n@polygpu.vote =").take(1).collect()
    });
}

#[test]
fn each_parameter_has_a_slot_of_eight_bytes() {
    let kernel = "kernel [64, 2, 1] func @k(%out: ptr.global, %flag: bool, %byte: i8, %x: f32, %y: f64) {
          %tile = alloca 512 align 16 -> ptr.shared
          %thread = thread_index x
          %slot = index %tile, %thread, 8
          if %flag { store %slot, %x } else { store %slot, %y }
          store %tile, %byte
          barrier
          %value = load f64, %slot
          store %out, %value
        }";
    for assembly in assemblies(kernel) {
        assert_eq!(metadata(&assembly, " .offset:"), [0, 8, 16, 24, 32]);
        assert_eq!(metadata(&assembly, " .size:"), [8; 5]);
        assert_eq!(metadata(&assembly, " .group_segment_fixed_size:"), [512]);
        assert_eq!(metadata(&assembly, " .max_flat_workgroup_size:"), [128]);
        assert_eq!(metadata(&assembly, ".amdhsa_code_object_version"), [5]);
    }
}

fn float_kernel(operations: &str) -> String {
    format!("kernel [64, 1, 1] func @k(%out: ptr.global, %a: f32, %b: f32) {{\n{operations}\nstore %out, %result\n}}")
}

#[test]
fn floats_keep_their_roundings_and_their_subnormals() {
    for assembly in assemblies(&float_kernel("%product = fmul %a, %b\n%result = fadd %product, %a")) {
        assert!(assembly.contains("_mul_f32") && assembly.contains("_add_f32"), "{assembly}");
        assert_eq!(metadata(&assembly, ".amdhsa_float_denorm_mode_32"), [3]);
        assert_eq!(metadata(&assembly, ".amdhsa_float_denorm_mode_16_64"), [3]);
    }
    // The bare instructions are off by up to an ulp, and these correct them.
    for assembly in assemblies(&float_kernel("%root = fsqrt %a\n%result = fdiv %root, %b")) {
        assert!(assembly.contains("v_div_fixup_f32") && assembly.contains("v_cmp_class_f32"), "{assembly}");
    }
}

/// `s_barrier` alone only makes wavefronts wait. The stand-in takes it to order their memory too.
#[test]
fn a_barrier_releases_and_acquires() {
    let text = amdgcn::print(&module("kernel", "kernel [128, 1, 1] func @k() { barrier }"), gfx942()).unwrap();
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    let barriers = lines.windows(3).filter(|lines| lines[1] == "call void @llvm.amdgcn.s.barrier()");
    let around: Vec<[&str; 2]> = barriers.map(|lines| [lines[0], lines[2]]).collect();
    assert_eq!(around, [["release", "acquire"].map(|order| format!("fence syncscope(\"workgroup\") {order}"))]);
}

#[test]
fn only_recursion_leaves_a_call() {
    let calls = |body: &str| {
        let items = format!(
            "func @f(%n: i32) -> i32, i32 {{ {body}\nreturn %n, %n }}
             kernel [64, 1, 1] func @k(%out: ptr.global, %n: i32) {{
               %0, %1 = call @f(%n)
               %2, %3 = call @f(%1)
               store %out, %2
             }}"
        );
        amd_assembly(&module("kernel", &items), gfx942()).contains("s_swappc")
    };
    assert!(!calls(""));
    assert!(calls(
        "%deep = sgt %n, 0\nif %deep {\n%m = sub %n, 1\n%a, %b = call @f(%m)\n%c = mul %a, %b\nreturn %c, %a\n}"
    ));
}

#[test]
fn refusals() {
    let refusal = |level, items: &str| amdgcn::print(&module(level, items), gfx942()).unwrap_err().to_string();
    assert_eq!(refusal("source", ""), "0:0: a source-level module cannot become AMDGCN");
    for (items, expected) in [
        ("func @f() { commit_copies() }", "2:13: this GPU has no `commit_copies`"),
        ("import func @g()\nfunc @f() { call @g() }", "3:13: `g` has no definition for the device"),
        (
            "func @f() { alloca 70000 align 4 -> ptr.shared }",
            "2:1: `f` needs 70000 bytes of shared memory, and gfx942 allows 65536",
        ),
        (
            "func @f() { alloca 200000 align 4 -> ptr }",
            "2:1: `f` needs 200000 bytes of local memory, and gfx942 allows 130048",
        ),
    ] {
        assert_eq!(refusal("kernel", items), expected);
    }
}

//! Tells the compiler's build script where this crate is, so that it can build the library that programs link.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=manifest={}", env!("CARGO_MANIFEST_PATH"));
}

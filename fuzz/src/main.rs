//! libFuzzer's entry point, for the parser that `POLYGPU_FUZZ_PARSER` names. `scripts/fuzz` builds and runs it.

#![no_main]

use std::sync::LazyLock;

static CHECK: LazyLock<fn(&str)> = LazyLock::new(|| match std::env::var("POLYGPU_FUZZ_PARSER").as_deref() {
    Ok("loop") => |text| _ = polygpu_fuzz::loop_file(text),
    Ok("pragma") => |text| _ = polygpu_fuzz::pragmas(text),
    Ok("ptx") => |text| _ = polygpu_fuzz::ptx(text),
    _ => panic!("the parsers are loop, pragma and ptx"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| CHECK(&String::from_utf8_lossy(bytes)));

//! The files under `offload_arrays` and `split_transfer` go through the pass of that name.
//!
//! In a function whose name starts with `keeps_`, the pass must not fire. In every other, it must.

use std::fmt::Write;

use polygpu_ir::{Function, Linkage, Remarks, filetest, parse, verify};
use polygpu_omp::transfer::{recover_offload_arrays, split_transfers};

const CALLS: &str = "
import func @omp.enter(i64, i64, ptr, ptr, ptr, ptr)
import func @omp.exit(i64, i64, ptr, ptr, ptr, ptr)
import func @omp.update(i64, i64, ptr, ptr, ptr, ptr)
import func @omp.end(i64, i64, ptr, ptr, ptr, ptr)
";

/// `pass` describes what it has done, if anything.
fn check_folder(folder: &str, pass: impl Fn(&mut Function, &mut Remarks) -> Option<String>) {
    filetest::run(format!("tests/{folder}"), |input, name| {
        let mut module = parse(&[input, CALLS].concat(), name).unwrap_or_else(|error| panic!("{name}:{error}"));
        verify(&module).unwrap_or_else(|error| panic!("{name}:{error}"));
        let (mut output, mut remarks) = (String::new(), Remarks::default());
        for f in module.functions.iter_mut().filter(|f| f.linkage != Linkage::Import) {
            let done = pass(f, &mut remarks);
            assert_eq!(done.is_none(), f.name.starts_with("keeps_"), "{f}");
            output += &done.unwrap_or_default();
        }
        remarks.0.iter().fold(output, |text, remark| text + &remark.render(&module.files) + "\n")
    });
}

#[test]
fn offload_arrays() {
    check_folder("offload_arrays", |f, remarks| {
        let mut text = String::new();
        for item in recover_offload_arrays(f, remarks).into_iter().flat_map(|arrays| arrays.items) {
            let name = |value| f.constant(value).map_or_else(|| format!("%{}", f.names[&value]), |it| it.to_string());
            let [base, pointer, size] = [item.base, item.pointer, item.size].map(name);
            writeln!(text, "@{}: {size} bytes at {pointer} from {base}, flags {}", f.name, item.flags).unwrap();
        }
        (!text.is_empty()).then_some(text)
    });
}

#[test]
fn split_transfer() {
    check_folder("split_transfer", |f, remarks| {
        let (before, known) = (f.to_string(), recover_offload_arrays(f, &mut Remarks::default()));
        let changed = split_transfers(f, &known, remarks);
        assert_eq!(changed, f.to_string() != before, "{f}");
        changed.then(|| f.to_string())
    });
}

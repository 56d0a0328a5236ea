//! A function's address becomes a small number, and a call through it a choice among the functions that fit.
//!
//! Every call is then direct, which the passes and the sizing of stacks rely on.

use std::collections::BTreeMap;

use polygpu_ir::{Builder, Compare, Function, Linkage, Module, Name, Op, Type};
use rustc_hash::FxHashMap;

/// The parameters after the pointer, and the results.
type Signature = (Vec<Type>, Vec<Type>);

pub(super) fn lower(module: &mut Module) {
    let signature_of = |f: &Function| (f.name.clone(), (f.types(f.params()), f.result_types.clone()));
    let signatures: FxHashMap<Name, Signature> = module.functions.iter().map(signature_of).collect();
    let mut numbers: BTreeMap<Name, i64> = BTreeMap::new();
    let mut number_of = |name: &Name| {
        let next = numbers.len() as i64 + 1;
        signatures.contains_key(name).then(|| *numbers.entry(name.clone()).or_insert(next))
    };
    for global in &mut module.globals {
        global.addresses.retain(|(offset, name, _)| {
            let (Some(number), start) = (number_of(name), *offset as usize) else { return true };
            global.bytes.resize(global.bytes.len().max(start + 8), 0);
            global.bytes[start..start + 8].copy_from_slice(&number.to_le_bytes());
            false
        });
    }
    let mut choosers: BTreeMap<Signature, Function> = BTreeMap::new();
    for f in &mut module.functions {
        for inst in f.walk(f.body()) {
            match &f[inst].op {
                Op::Address(name) if let Some(number) = number_of(name) => f[inst].op = Op::Const(number),
                Op::CallIndirect => {
                    let (params, results) = (f.types(&f[inst].args), f.types(&f[inst].results));
                    let name = format!("call_through_pointer.{}", choosers.len());
                    let chooser = choosers.entry((params[1..].to_vec(), results.clone())).or_insert_with(|| {
                        let mut chooser = Function::new(name, Linkage::Internal, &params, &results);
                        chooser.loc = f[inst].loc;
                        chooser
                    });
                    f[inst].op = Op::Call(chooser.name.clone());
                }
                _ => {}
            }
        }
    }
    for (signature, mut chooser) in choosers {
        let (params, results) = (chooser.params().to_vec(), &signature.1);
        let mut b = Builder::new(&mut chooser);
        for (name, &number) in numbers.iter().filter(|(name, _)| signatures[*name] == signature) {
            let is_chosen = b.compare_int(Compare::Eq, params[0], number);
            b.if_then(is_chosen, |b| {
                let values = b.call(name.clone(), &params[1..], results);
                b.return_(&values);
            });
        }
        b.inst(Op::Trap, &[], &[]);
        let zeros: Vec<_> = results.iter().map(|&ty| b.int(ty, 0)).collect();
        b.return_(&zeros);
        module.functions.push(chooser);
    }
}

//! Joins the modules of several regions into one.

use std::collections::{HashMap, HashSet};

use polygpu_ir::{Level, Linkage, Module, Name, Op};

/// Hands out names that are not in use.
#[derive(Default)]
pub(crate) struct Names(HashSet<Name>);

impl Names {
    /// Reserves the symbols that `module` takes from elsewhere.
    fn reserve_external(&mut self, module: &Module) {
        let defined: HashSet<&Name> = definitions(module).collect();
        for function in &module.functions {
            let used = function.walk(function.body()).into_iter().filter_map(|inst| symbol(&function[inst].op));
            self.0.extend(used.chain([&function.name]).filter(|name| !defined.contains(name)).cloned());
        }
    }

    /// With every name in `module` reserved.
    pub fn of(module: &Module) -> Names {
        let mut names = Names(definitions(module).cloned().collect());
        names.reserve_external(module);
        names
    }

    /// `wanted`, with a number after it if it is taken.
    pub fn fresh(&mut self, wanted: &str) -> Name {
        let (mut name, mut number) = (Name::from(wanted), 1);
        while !self.0.insert(name.clone()) {
            number += 1;
            name = format!("{wanted}_{number}").into();
        }
        name
    }
}

pub(crate) fn symbol(op: &Op) -> Option<&Name> {
    match op {
        Op::Call(name) | Op::Address(name) => Some(name),
        _ => None,
    }
}

fn definitions(module: &Module) -> impl Iterator<Item = &Name> {
    let functions = module.functions.iter().filter(|function| function.linkage != Linkage::Import);
    functions.map(|function| &function.name).chain(module.data.iter().map(|data| &data.name))
}

/// One module with all the definitions of `modules`, renamed where they clash. Their locations must refer to `files`.
pub(crate) fn link(level: Level, files: &[String], modules: Vec<Module>) -> Module {
    let mut linked = Module::new(level, files.to_vec());
    let mut names = Names::default();
    modules.iter().for_each(|module| names.reserve_external(module));
    for module in modules {
        let renamed: HashMap<Name, Name> = definitions(&module).map(|name| (name.clone(), names.fresh(name))).collect();
        let rename = |name: &mut Name| *name = renamed.get(name).unwrap_or(name).clone();
        for mut function in module.functions {
            if function.linkage == Linkage::Import && linked.function(&function.name).is_some() {
                continue;
            }
            rename(&mut function.name);
            for inst in function.walk(function.body()) {
                if let Op::Call(name) | Op::Address(name) = &mut function[inst].op {
                    rename(name);
                }
            }
            linked.functions.push(function);
        }
        for mut data in module.data {
            rename(&mut data.name);
            linked.data.push(data);
        }
    }
    linked
}

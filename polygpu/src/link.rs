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
        self.0.extend(module.globals.iter().map(|global| &global.name).filter(|name| !defined.contains(name)).cloned());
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
    let globals = module.globals.iter().filter(|global| global.linkage != Linkage::Import).map(|global| &global.name);
    functions.map(|function| &function.name).chain(module.data.iter().map(|data| &data.name)).chain(globals)
}

/// One module with all the definitions of `modules`, renamed where they clash. Their locations must refer to `files`.
pub(crate) fn link(level: Level, files: &[String], modules: Vec<Module>) -> Module {
    link_sharing(level, files, modules.into_iter().map(|module| (module, HashSet::new())).collect()).0
}

/// As [`link`], but the names that come with a module are public: they stay, and satisfy imports. Of several public
/// definitions the first counts. Also gives the new names of each module's other definitions.
pub(crate) fn link_sharing(
    level: Level,
    files: &[String],
    modules: Vec<(Module, HashSet<Name>)>,
) -> (Module, Vec<HashMap<Name, Name>>) {
    let (mut linked, mut new_names) = (Module::new(level, files.to_vec()), Vec::new());
    let all_public: HashSet<Name> = modules.iter().flat_map(|(_, public)| public).cloned().collect();
    let (mut names, mut taken) = (Names(all_public.clone()), HashSet::new());
    modules.iter().for_each(|(module, _)| names.reserve_external(module));
    let mut is_kept =
        |name: &Name, linkage| !(linkage == Linkage::Import && all_public.contains(name)) && taken.insert(name.clone());
    for (module, public) in modules {
        let private = definitions(&module).filter(|&name| !public.contains(name));
        let renamed: HashMap<Name, Name> = private.map(|name| (name.clone(), names.fresh(name))).collect();
        let rename = |name: &mut Name| *name = renamed.get(name).unwrap_or(name).clone();
        for mut function in module.functions {
            rename(&mut function.name);
            for inst in function.walk(function.body()) {
                if let Op::Call(name) | Op::Address(name) = &mut function[inst].op {
                    rename(name);
                }
            }
            linked.functions.extend(is_kept(&function.name, function.linkage).then_some(function));
        }
        for mut data in module.data {
            rename(&mut data.name);
            linked.data.push(data);
        }
        for mut global in module.globals {
            rename(&mut global.name);
            global.addresses.iter_mut().for_each(|(_, target, _)| rename(target));
            linked.globals.extend(is_kept(&global.name, global.linkage).then_some(global));
        }
        new_names.push(renamed);
    }
    (linked, new_names)
}

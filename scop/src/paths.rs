//! Addresses as a root pointer and the steps from it.

use std::ops::Range;

use polygpu_ir::{Function, Inst, Op, Type, Value};

/// The address of a load or store: `root + offset + sum(index * stride)`.
#[derive(Clone, Debug)]
pub struct Path {
    pub root: Value,
    /// Index and stride, from the root on.
    pub steps: Vec<[Value; 2]>,
    pub offset: i64,
    /// The bytes from the root that the first element of the accessed array takes. Members of one struct are
    /// different arrays, and these ranges tell them apart.
    pub first_element: Range<i64>,
    pub ty: Type,
    pub is_write: bool,
    /// The pointers that are loaded on the way: after how many of the steps, and at what constant offset. `offset`
    /// and `first_element` count from the last of them.
    pub tables: Vec<(usize, i64)>,
}

impl Path {
    /// None unless `inst` is a load or a store.
    pub fn of(function: &Function, inst: Inst) -> Option<Path> {
        let data = &function[inst];
        let (ty, is_write) = match data.op {
            Op::Load => (function.ty(data.results[0]), false),
            Op::Store => (function.ty(data.args[1]), true),
            _ => return None,
        };
        Some(Path::to(function, data.args[0], ty, is_write))
    }

    /// The same steps from `origin`, in the place of the root.
    pub fn starting_at(&self, function: &Function, origin: Value) -> Path {
        let mut path = Path::to(function, origin, self.ty, self.is_write);
        if path.steps.is_empty() {
            let Range { start, end } = self.first_element;
            path.first_element = start.saturating_add(path.offset)..end.saturating_add(path.offset);
        }
        path.steps.extend(&self.steps);
        Path { offset: path.offset.wrapping_add(self.offset), ..path }
    }

    fn to(function: &Function, address: Value, ty: Type, is_write: bool) -> Path {
        let (mut root, mut steps, mut offset) = (address, Vec::new(), 0i64);
        let (mut start, mut size) = (0i64, i64::from(ty.bytes()));
        while let Some(step) = function.def_inst(root).map(|inst| &function[inst]) {
            match step.op {
                Op::Field(bytes) => (offset, start) = (offset.wrapping_add(bytes), start.wrapping_add(bytes)),
                Op::Index => {
                    steps.insert(0, [step.args[1], step.args[2]]);
                    (start, size) = (0, function.constant(step.args[2]).map_or(i64::MAX, i64::saturating_abs).max(1));
                }
                _ => break,
            }
            root = step.args[0];
        }
        let first_element = start..start.saturating_add(size);
        Path { root, steps, offset, first_element, ty, is_write, tables: Vec::new() }
    }

    /// The same, but from the first table if the root is a row pointer that is not invariant.
    pub fn through_tables(function: &Function, inst: Inst, is_invariant: impl Fn(Value) -> bool) -> Option<Path> {
        let own = Path::of(function, inst)?;
        let mut path = own.clone();
        while !is_invariant(path.root) {
            let Some(table) = function.def_inst(path.root).and_then(|load| Path::of(function, load)) else {
                return Some(own);
            };
            path.tables.iter_mut().for_each(|(steps, _)| *steps += table.steps.len());
            path.tables.insert(0, (table.steps.len(), table.offset));
            path.steps.splice(0..0, table.steps);
            path.root = table.root;
        }
        Some(path)
    }

    /// The steps inside each table, and then those inside a row.
    pub fn levels(&self) -> Vec<&[[Value; 2]]> {
        let ends = || self.tables.iter().map(|&(steps, _)| steps);
        [0].into_iter()
            .chain(ends())
            .zip(ends().chain([self.steps.len()]))
            .map(|(from, to)| &self.steps[from..to])
            .collect()
    }

    /// Tells apart the arrays that the pointer members of one table of structs lead to.
    fn table_offsets(&self) -> Vec<i64> {
        self.tables.iter().map(|&(_, offset)| offset).collect()
    }

    /// Whether two paths from one root are taken to be in one array. A wrong "no" is caught by the overlap check.
    pub fn shares_first_element(&self, other: &Path) -> bool {
        let (own, theirs) = (&self.first_element, &other.first_element);
        own.start < theirs.end && theirs.start < own.end && self.table_offsets() == other.table_offsets()
    }

    /// The `alloca` that the path starts from.
    pub fn local(&self, function: &Function) -> Option<Inst> {
        function.def_inst(self.root).filter(|&inst| matches!(function[inst].op, Op::Alloca { .. }))
    }
}

/// Numbers the arrays that `paths` reach, from zero and in order of appearance. A local is always one array.
pub fn number_arrays(function: &Function, paths: &[&Path]) -> Vec<usize> {
    let mut by_address: Vec<usize> = (0..paths.len()).collect();
    let place = |path: &Path| (path.root, path.table_offsets());
    by_address.sort_by_key(|&index| (place(paths[index]), paths[index].first_element.start));
    let mut leader = vec![0; paths.len()];
    let mut current: Option<(usize, i64)> = None;
    for index in by_address {
        let path = paths[index];
        let joined = current.filter(|&(first, end)| {
            place(paths[first]) == place(path) && (path.first_element.start < end || path.local(function).is_some())
        });
        let (first, end) = joined.unwrap_or((index, i64::MIN));
        current = Some((first, end.max(path.first_element.end)));
        leader[index] = first;
    }
    let mut numbers = rustc_hash::FxHashMap::default();
    let number = |leader| {
        let next = numbers.len();
        *numbers.entry(leader).or_insert(next)
    };
    leader.into_iter().map(number).collect()
}

/// `values` and those that they are computed from, each once. The search stops at loads and at control operations.
pub fn sources(function: &Function, values: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let (mut found, mut seen, mut pending) = (Vec::new(), rustc_hash::FxHashSet::default(), Vec::from_iter(values));
    while let Some(value) = pending.pop() {
        if seen.insert(value) {
            found.push(value);
            let def = function.def_inst(value).map(|inst| &function[inst]);
            pending
                .extend(def.iter().filter(|def| def.op != Op::Load && def.blocks.is_empty()).flat_map(|def| &def.args));
        }
    }
    found
}

/// What to call a pointer or a loaded value in remarks.
pub fn name_of(function: &Function, value: Value) -> Option<String> {
    if let Some(name) = function.names.get(&value) {
        return Some(name.to_string());
    }
    let inst = function.def_inst(value)?;
    match Path::of(function, inst) {
        Some(path) => {
            let root = name_of(function, path.root)?;
            Some(match (path.steps.is_empty(), path.offset) {
                (true, 0) => format!("*{root}"),
                (true, offset) => format!("*({root}+{offset})"),
                (false, _) => format!("{root}[..]"),
            })
        }
        None if matches!(function[inst].op, Op::Cast(_)) => name_of(function, function[inst].args[0]),
        None => None,
    }
}

//! Heap-to-shared: a variable of a team's initial thread gets a fixed slot in the block's shared memory.
//!
//! A slot is right only if at most one instance of the variable lives in a block, so no other thread may run its
//! allocation and its function may not be recursive. Slots count against the budget of every kernel that reaches them,
//! which is why this is a pass over the module, and runs once, after inlining.

use polygpu_ir::{Cast, Function, Module, Remarks, Space, Type};

use super::calls::Calls;
use super::domains::{Domain, Domains};
use super::heap_sites::{self, Site};
use super::{build_before, first_place};

const PASS: &str = "heap-to-shared";

/// No kernel gets slots of more than `budget` bytes in all.
pub fn heap_to_shared(module: &mut Module, budget: u32, remarks: &mut Remarks) -> bool {
    let calls = Calls::new(module);
    let domains = Domains::new(module, &calls);
    let count = module.functions.len();
    let mut kernels_reaching = vec![Vec::new(); count];
    for kernel in (0..count).filter(|&index| module.functions[index].is_kernel()) {
        calls.graph.reached_from([kernel]).into_iter().for_each(|index| kernels_reaching[index].push(kernel));
    }
    let mut spare = vec![u64::from(budget); count];
    let mut changed = false;
    // Callees first, so that what one kernel spends on itself takes nothing from a function that another calls too.
    for index in calls.graph.reached_from(0..count) {
        let f = &mut module.functions[index];
        let mut sites = heap_sites::find(f, &f.walk(f.body()));
        // Small variables first: they are the most likely to be used often, and more of them fit.
        sites.sort_by_key(|site| site.bytes);
        let is_recursive = !sites.is_empty() && calls.graph.is_recursive(index);
        let mut slots = Slots::default();
        let kernels = &kernels_reaching[index];
        let room = kernels.iter().map(|&kernel| spare[kernel]).min().unwrap_or(0);
        for site in &sites {
            let (loc, variable) = (f[site.call].loc, site.describe(f));
            let obstacle = if domains.of(index, f, site.call) != Domain::INITIAL {
                "the threads of a parallel region may each have one; call its function only outside of them".into()
            } else if is_recursive {
                format!("each level of the recursion through `{}` has one; declare it outside the recursion", f.name)
            } else if let Some(is_reused) = slots.place(site, room) {
                let reuse =
                    if is_reused { ", in the slot of a variable that does not live at the same time" } else { "" };
                remarks.done(PASS, loc, format!("moved {variable} to shared memory{reuse}"));
                continue;
            } else {
                format!("a team has {budget} bytes for such variables; make it smaller, or narrow the others' scopes")
            };
            remarks.missed(PASS, loc, format!("{variable} is not in shared memory: {obstacle}"));
        }
        kernels.iter().for_each(|&kernel| spare[kernel] -= slots.bytes);
        changed |= slots.allocate(f);
    }
    changed
}

/// Each slot is an alloca of its own, so that alias analysis tells them apart.
#[derive(Default)]
struct Slots<'s> {
    slots: Vec<Slot<'s>>,
    /// With the most padding that they can need.
    bytes: u64,
}

#[derive(Default)]
struct Slot<'s> {
    bytes: u64,
    align: u32,
    sites: Vec<&'s Site>,
}

impl Slot<'_> {
    fn is_free_for(&self, site: &Site) -> bool {
        let (start, end) = (site.lifetime.start, site.lifetime.end);
        self.sites.iter().all(|other| other.lifetime.end < start || end < other.lifetime.start)
    }

    fn growth_for(&self, site: &Site) -> u64 {
        site.bytes.saturating_sub(self.bytes) + u64::from(site.align.saturating_sub(self.align))
    }
}

impl<'s> Slots<'s> {
    /// Gives whether the site shares its slot, or none if the slots would then take more than `room` bytes.
    fn place(&mut self, site: &'s Site, room: u64) -> Option<bool> {
        let free = (0..self.slots.len()).filter(|&number| self.slots[number].is_free_for(site));
        let reused = free.min_by_key(|&number| self.slots[number].growth_for(site));
        let growth = reused.map_or(&Slot::default(), |number| &self.slots[number]).growth_for(site);
        self.bytes = Some(self.bytes + growth).filter(|&bytes| bytes <= room)?;
        let number = reused.unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.slots.len() - 1
        });
        let slot = &mut self.slots[number];
        (slot.bytes, slot.align) = (slot.bytes.max(site.bytes), slot.align.max(site.align));
        slot.sites.push(site);
        Some(reused.is_some())
    }

    fn allocate(&self, f: &mut Function) -> bool {
        if self.slots.is_empty() {
            return false;
        }
        let (mut sites, mut memory) = (Vec::new(), Vec::new());
        build_before(f, first_place(f, f.body()), |builder| {
            for slot in &self.slots {
                sites.extend(&slot.sites);
                memory.resize(sites.len(), builder.alloca(Space::Shared, slot.bytes as u32, slot.align));
            }
        });
        heap_sites::replace(f, &sites, |builder, number| builder.cast(Cast::Bits, memory[number], Type::PTR));
        true
    }
}

//! Which host bytes are where on the device, and for how many references.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use polygpu_abi::openmp::map;

use super::item::Item;
use super::transfers::Batch;
use crate::device::Device;
use crate::failure::{Failure, Result};
use crate::lane::Direction;
use crate::pool::Buffer;

const POINTER_BYTES: usize = size_of::<usize>();
/// The size of the widest access. Host and device addresses agree modulo this, so each member stays aligned.
const ALIGNMENT: usize = 16;

/// The number of mappings, which a forked child can read without the lock.
static MAPPINGS: AtomicUsize = AtomicUsize::new(0);

pub fn holds_data() -> bool {
    MAPPINGS.load(Ordering::Relaxed) > 0
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    References(u64),
    /// A `declare target` variable.
    Program,
    /// From `omp_target_associate_ptr`.
    Associated,
}

pub struct Mapping {
    pub host: Range<usize>,
    pub device: u64,
    pub lifetime: Lifetime,
    name: String,
    /// The pointer that the section was reached from, which may lie before it.
    base: usize,
    buffer: Option<Buffer>,
    /// The device's value of each attached pointer, by its host address. Copies go around these.
    /// Once its section is gone it has none, and only copies to the host do.
    attached: BTreeMap<usize, Option<u64>>,
    /// The addresses of the pointers that it has been mapped through.
    reached_by: BTreeSet<usize>,
}

impl Mapping {
    pub fn new(name: String, host: Range<usize>, device: u64, lifetime: Lifetime) -> Mapping {
        let (attached, reached_by) = Default::default();
        Mapping { base: host.start, host, device, lifetime, name, buffer: None, attached, reached_by }
    }

    /// The address may lie outside, as the base of a section does.
    pub fn translate(&self, address: usize) -> u64 {
        self.device.wrapping_add(address.wrapping_sub(self.host.start) as u64)
    }

    fn contains(&self, range: &Range<usize>) -> bool {
        self.host.start <= range.start && range.end <= self.host.end
    }

    /// Copies the part of `range` that lies inside.
    fn copy(&self, direction: Direction, range: &Range<usize>, batch: &mut Batch) {
        let (mut start, end) = (range.start.max(self.host.start), range.end.min(self.host.end));
        let pointers = self.attached.range(start.saturating_sub(POINTER_BYTES - 1)..end);
        let skipped = pointers.filter(|(_, value)| value.is_some() || matches!(direction, Direction::ToHost));
        for stop in skipped.map(|(&pointer, _)| pointer).chain([end]) {
            if start < stop {
                batch.copy(direction, start..stop, self.translate(start));
            }
            start = stop + POINTER_BYTES;
        }
    }
}

#[derive(Default)]
pub struct Table {
    /// By their first host byte. They do not overlap, and none is empty.
    mappings: BTreeMap<usize, Mapping>,
    /// The `link` variables, which have device memory even while they are not mapped.
    links: BTreeMap<usize, Mapping>,
    /// The address of each pointer that a section is mapped through, with the start of that section's mapping.
    pointers: BTreeMap<usize, usize>,
}

fn containing(mappings: &BTreeMap<usize, Mapping>, address: usize) -> Option<&Mapping> {
    mappings.range(..=address).next_back().map(|(_, mapping)| mapping).filter(|mapping| address < mapping.host.end)
}

impl Table {
    pub fn containing(&self, address: usize) -> Option<&Mapping> {
        containing(&self.mappings, address)
    }

    /// From the last to the first. An empty range stands for the byte at its start.
    pub fn overlapping(&self, range: &Range<usize>) -> impl Iterator<Item = &Mapping> + use<'_> {
        let start = range.start;
        let before_end = self.mappings.range(..=start + range.len().saturating_sub(1));
        before_end.rev().map(|(_, mapping)| mapping).take_while(move |mapping| start < mapping.host.end)
    }

    /// Nothing may overlap it.
    pub fn insert(&mut self, mapping: Mapping) {
        self.mappings.insert(mapping.host.start, mapping);
        MAPPINGS.store(self.mappings.len(), Ordering::Relaxed);
    }

    pub fn remove(&mut self, start: usize) -> Option<Mapping> {
        let removed = self.mappings.remove(&start)?;
        MAPPINGS.store(self.mappings.len(), Ordering::Relaxed);
        for &pointer in &removed.reached_by {
            if self.pointers.get(&pointer) == Some(&start) {
                self.pointers.remove(&pointer);
                self.around(pointer).map(|holder| holder.attached.entry(pointer).and_modify(|value| *value = None));
            }
        }
        Some(removed)
    }

    /// Drops the items that are `IF_NEEDED`, and are not.
    pub fn needed<'a>(&self, items: Vec<Item<'a>>) -> Vec<Item<'a>> {
        let is_needed = |item: &Item| {
            let range = &item.host;
            let has_pointer = self.pointers.range(range.clone()).next().is_some()
                || items.iter().any(|other| other.pointer.is_some_and(|pointer| range.contains(&pointer)));
            let mut listed = items.iter().filter(|other| other.counts() && !other.is(map::IF_NEEDED));
            has_pointer
                && self.overlapping(range).all(|mapping| mapping.contains(range))
                && !listed.any(|other| other.host.start < range.end && range.start < other.host.end)
        };
        let stays: Vec<bool> = items.iter().map(|item| !item.is(map::IF_NEEDED) || is_needed(item)).collect();
        items.into_iter().zip(stays).filter_map(|(item, stays)| stays.then_some(item)).collect()
    }

    /// Several files may declare one variable, if they share their device code.
    pub fn declare(&mut self, variable: Mapping, is_link: bool) -> Result<()> {
        let declared = self.links.get(&variable.host.start).or_else(|| self.overlapping(&variable.host).next());
        match declared {
            Some(other) if other.device == variable.device => {}
            Some(_) => return Err(Failure::Unfit(format!("`{}` has two copies on the device", variable.name))),
            None if is_link => _ = self.links.insert(variable.host.start, variable),
            None => self.insert(variable),
        }
        Ok(())
    }

    /// The mapping that an item's bytes lie in.
    fn find(&self, item: &Item) -> Result<Option<&Mapping>> {
        let mut overlapping = self.overlapping(&item.host);
        match overlapping.next() {
            None if item.is(map::PRESENT) => Err(item.error("is not present on the device")),
            None => Ok(None),
            Some(only) if only.contains(&item.host) => Ok(Some(only)),
            Some(part) if item.is(map::IMPLICIT) && overlapping.next().is_none() => Ok(Some(part)),
            Some(Mapping { host, name, .. }) => Err(item.error(format_args!(
                "({} bytes at {:#x}) overlaps the mapped `{name}` ({} bytes at {:#x}) without lying inside it",
                item.host.len(),
                item.host.start,
                host.len(),
                host.start
            ))),
        }
    }

    /// The device address of an item's base, unless nothing is mapped there.
    pub fn translate(&self, item: &Item) -> Result<Option<u64>> {
        let nearby = || self.near(item.host.start).filter(|_| item.host.is_empty());
        Ok(self.find(item)?.or_else(nearby).map(|mapping| mapping.translate(item.base)))
    }

    /// A pointer may lie between a section's base and its start, or just past its end.
    fn near(&self, address: usize) -> Option<&Mapping> {
        let next = || self.mappings.range(address..).next().filter(|(_, next)| next.base <= address);
        let previous = || self.mappings.range(..address).next_back().filter(|(_, last)| last.host.end == address);
        next().or_else(previous).map(|(_, mapping)| mapping)
    }

    pub fn enter(&mut self, device: &Device, items: &[Item]) -> Result<Batch> {
        let (created, mut batch) = (self.create(device, items)?, Batch::default());
        for start in self.referenced(items)? {
            if let Lifetime::References(count) = &mut self.at(start).lifetime {
                *count += 1;
            }
        }
        // Attaching first keeps the copies from bringing host addresses along.
        let is_new = |mapping: &Mapping| created.contains(&mapping.host.start);
        for item in items.iter().filter(|item| item.is(map::IMPLICIT)) {
            if self.containing(item.host.start).is_some_and(is_new) {
                self.mapped_through(item)
                    .into_iter()
                    .for_each(|(pointer, value)| self.attach(pointer, value, &mut batch));
            }
        }
        for item in items {
            if let (Some(pointer), Some(value)) = (item.pointer, item.pointer.and(self.translate(item)?)) {
                self.attach(pointer, value, &mut batch);
                if let Some(section) = self.around(item.host.start) {
                    section.reached_by.insert(pointer);
                    let start = section.host.start;
                    self.pointers.insert(pointer, start);
                }
            }
        }
        self.copy(items, map::TO, |item, mapping| item.is(map::ALWAYS) || is_new(mapping), &mut batch)?;
        Ok(batch)
    }

    pub fn exit(&mut self, items: &[Item]) -> Result<Batch> {
        let (referenced, mut batch) = (self.referenced(items)?, Batch::default());
        let deleted = self.referenced(items.iter().filter(|item| item.is(map::DELETE)))?;
        for start in &referenced {
            if let Lifetime::References(count) = &mut self.at(*start).lifetime {
                *count = if deleted.contains(start) { 0 } else { *count - 1 };
            }
        }
        let is_over = |mapping: &Mapping| mapping.lifetime == Lifetime::References(0);
        let is_due = |item: &Item, mapping: &Mapping| (item.is(map::ALWAYS) || is_over(mapping)) && !item.is_constant();
        self.copy(items, map::FROM, is_due, &mut batch)?;
        for start in referenced {
            if is_over(self.at(start)) {
                batch.freed.extend(self.remove(start).and_then(|mapping| mapping.buffer));
            }
        }
        Ok(batch)
    }

    pub fn update(&self, items: &[Item]) -> Result<Batch> {
        let mut batch = Batch::default();
        self.copy(items, map::TO, |_, _| true, &mut batch)?;
        self.copy(items, map::FROM, |_, _| true, &mut batch)?;
        Ok(batch)
    }

    fn at(&mut self, start: usize) -> &mut Mapping {
        self.mappings.get_mut(&start).expect("it has just been found")
    }

    /// A construct counts once for each mapping, however many of its items lie there.
    fn referenced<'a>(&self, items: impl IntoIterator<Item = &'a Item<'a>>) -> Result<BTreeSet<usize>> {
        let found = items.into_iter().filter(|item| item.counts()).filter_map(|item| self.find(item).transpose());
        found.map(|mapping| Ok(mapping?.host.start)).collect()
    }

    /// Copies the mapped items that have the flag, which is `TO` or `FROM`, and are due.
    fn copy(
        &self,
        items: &[Item],
        flag: i64,
        is_due: impl Fn(&Item, &Mapping) -> bool,
        batch: &mut Batch,
    ) -> Result<()> {
        let direction = if flag == map::TO { Direction::ToDevice } else { Direction::ToHost };
        for item in items.iter().filter(|item| item.is(flag) && item.counts() && !item.host.is_empty()) {
            if let Some(mapping) = self.find(item)?.filter(|mapping| is_due(item, mapping)) {
                mapping.copy(direction, &item.host, batch);
            }
        }
        Ok(())
    }

    fn around(&mut self, address: usize) -> Option<&mut Mapping> {
        let start = self.containing(address)?.host.start;
        Some(self.at(start))
    }

    /// The pointers in an item through which earlier constructs have mapped sections, with their values on the device.
    fn mapped_through(&self, item: &Item) -> Vec<(usize, u64)> {
        let translated = |(&pointer, _)| {
            let value = item.sent_pointer(pointer)?;
            Some((pointer, self.containing(value).or_else(|| self.near(value))?.translate(value)))
        };
        self.pointers.range(item.host.clone()).filter_map(translated).collect()
    }

    fn attach(&mut self, pointer: usize, value: u64, batch: &mut Batch) {
        let Some(mapping) = self.around(pointer) else { return };
        if mapping.attached.insert(pointer, Some(value)).flatten() != Some(value) {
            batch.store(mapping.translate(pointer), value);
        }
    }

    /// Adds a mapping without references for what is not there yet, and gives where each starts.
    fn create(&mut self, device: &Device, items: &[Item]) -> Result<BTreeSet<usize>> {
        let sized = || items.iter().filter(|item| item.counts() && !item.host.is_empty());
        if let Some(item) = sized().find(|item| item.host.start == 0 || item.base == 0) {
            return Err(item.error(format_args!("is {} bytes behind a null pointer", item.host.len())));
        }
        // A flexible array member reaches beyond the struct that is listed with it.
        let is_part = |item: &&Item| item.is(map::MEMBER) || !item.is(map::IMPLICIT);
        let with_siblings = |item: &Item| {
            let siblings = sized().filter(is_part).filter(|other| item.is(map::MEMBER) && other.base == item.base);
            siblings
                .fold(item.host.clone(), |hull, other| hull.start.min(other.host.start)..hull.end.max(other.host.end))
        };
        // What lies inside another item then finds that one.
        let mut largest_first: Vec<_> = sized().map(|item| (with_siblings(item), item)).collect();
        largest_first.sort_by_key(|(hull, _)| Reverse(hull.len()));
        let mut created = BTreeSet::new();
        for (hull, item) in largest_first {
            if self.find(item)?.is_some() {
                continue;
            }
            if let Some(Mapping { name, .. }) = self.overlapping(&hull).next() {
                return Err(item.error(format_args!("cannot be mapped apart from `{name}`, which is mapped already")));
            }
            created.insert(hull.start);
            self.insert(self.allocate(device, hull, item)?);
        }
        Ok(created)
    }

    fn allocate(&self, device: &Device, host: Range<usize>, item: &Item) -> Result<Mapping> {
        let (address, buffer) = match containing(&self.links, host.start) {
            Some(variable) if variable.contains(&host) => (variable.translate(host.start), None),
            Some(Mapping { name, .. }) => return Err(item.error(format_args!("reaches past the end of `{name}`"))),
            None => {
                let lead = host.start % ALIGNMENT;
                let buffer = item.allocate(device, lead + host.len())?;
                (buffer.address + lead as u64, Some(buffer))
            }
        };
        Ok(Mapping { base: item.base, buffer, ..Mapping::new(item.name(), host, address, Lifetime::References(0)) })
    }
}

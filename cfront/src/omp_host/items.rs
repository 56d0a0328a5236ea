//! The entries of a construct's offload arrays, as C expressions.

use std::collections::BTreeSet;

use polygpu_abi::openmp::map;
use polygpu_ir::{Diagnostic, Type};

use super::Host;
use crate::ast::{Expr, Variable, VariableId};
use crate::openmp::{
    Capture, Clause, ClauseKind, Construct, HostConstruct, Item, MapType, Mapping, Selector, SelectorKind,
    unlisted_members,
};
use crate::source::{Source, Token};
use crate::types::CType;

/// The flags of an object that no clause names, and that holds a pointer to what one does.
const ONLY_IF_NEEDED: i64 = map::IMPLICIT | map::IF_NEEDED | map::TO;

pub struct Entry<'a> {
    pub base: String,
    pub pointer: String,
    pub size: String,
    pub flags: i64,
    pub name: String,
    /// The lvalue that a clause names.
    pub listed: Option<&'a Expr>,
}

impl Entry<'_> {
    fn new(name: &str, base: &str, size: &str, flags: i64) -> Self {
        Entry { base: base.into(), pointer: base.into(), size: size.into(), flags, name: name.into(), listed: None }
    }
}

/// What a list item is reached from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    /// It is a variable or a part of one.
    Variable(VariableId),
    /// A variable points to it.
    Pointer(VariableId),
    /// A member or an element points to it.
    InnerPointer,
}

/// An item of a clause.
struct Listed<'a> {
    entry: Entry<'a>,
    holder: Holder,
    /// What holds the members: for an item that is a member, the struct that it is in.
    record: Option<String>,
    /// For `s.p[a:n]`, the member `s.p`.
    pointer_member: Option<Box<Listed<'a>>>,
}

fn flags(Mapping { ty, always, present }: Mapping) -> i64 {
    let direction = match ty {
        MapType::Alloc | MapType::Release => 0,
        MapType::To => map::TO,
        MapType::From => map::FROM,
        MapType::ToFrom => map::TO | map::FROM,
        MapType::Delete => map::DELETE,
    };
    direction | if always { map::ALWAYS } else { 0 } | if present { map::PRESENT } else { 0 }
}

impl<'a> Host<'a> {
    /// The items of the clauses, then the arguments of the kernel.
    pub(super) fn entries(&self, host: &HostConstruct<'a>) -> Vec<Entry<'a>> {
        let (construct, mut listed, mut others) = (host.construct, Vec::new(), Vec::new());
        for (clause, item) in construct.directive.items() {
            let flags = match clause.kind {
                ClauseKind::Map(mapping) => flags(mapping),
                ClauseKind::To => map::TO,
                ClauseKind::From => map::FROM,
                ClauseKind::UseDevicePtr | ClauseKind::UseDeviceAddr => {
                    let name = self.text(&item.name);
                    let mut entry = Entry::new(&name, &name, "0", map::RETURN_ADDRESS);
                    if !item.selectors.is_empty() {
                        entry.pointer = self.listed(construct, item, item.selectors.len(), 0).entry.pointer;
                    }
                    others.push(entry);
                    continue;
                }
                _ => continue,
            };
            listed.push(self.listed(construct, item, item.selectors.len(), flags));
        }
        // Where a struct is mapped in part, the pointers that are to be attached must be among the parts.
        for index in 0..listed.len() {
            let Some(member) = listed[index].pointer_member.take() else { continue };
            if listed.iter().any(|other| other.record.is_some() && other.record == member.record)
                && listed.iter().all(|other| other.entry.pointer != member.entry.pointer)
            {
                listed.push(*member);
            }
        }
        if host.region.is_some() {
            others.extend(self.missing_members(construct, &listed));
            let maps = construct.directive.items().filter(|(clause, _)| matches!(clause.kind, ClauseKind::Map(_)));
            for on_the_way in maps.flat_map(|(_, item)| self.objects_on_the_way(construct, item)) {
                if listed.iter().all(|other| other.entry.pointer != on_the_way.entry.pointer) {
                    listed.push(on_the_way);
                }
            }
        }
        let captures = host.region.iter().flat_map(|region| &region.captures);
        others.extend(captures.clone().filter_map(|&capture| self.struct_behind(capture)));
        others.extend(captures.map(|&capture| self.argument(capture, &listed)));
        listed.into_iter().map(|listed| listed.entry).chain(others).collect()
    }

    /// An item as far as its first `count` selectors go.
    fn listed(&self, construct: &'a Construct, item: &Item, count: usize, mut flags: i64) -> Listed<'a> {
        let (selections, variable) = (construct.selections(item), construct.variable(item));
        let mut lvalue = self.text(&item.name);
        let (mut base, mut holder, mut pointer_member) = (format!("&{lvalue}"), Holder::Variable(variable), None);
        let (mut lengths, mut is_member) = (String::new(), false);
        for (position, selector) in item.selectors[..count].iter().enumerate() {
            if selections[position].ty.is_pointer() {
                holder = if position == 0 { Holder::Pointer(variable) } else { Holder::InnerPointer };
                let is_attached = position > 0 || self.may_be_mapped(variable, construct);
                base = if is_attached { format!("&{lvalue}") } else { lvalue.clone() };
                // The pointer goes to the device as it is, so that a null one stays null.
                let member_flags = if flags & map::DELETE == 0 { flags & map::TO } else { map::DELETE };
                pointer_member = is_member.then(|| Box::new(self.listed(construct, item, position, member_flags)));
                flags |= if is_attached { map::ATTACH } else { 0 };
                is_member = false;
            }
            is_member |= selector.is_member();
            lvalue += &match &selector.kind {
                SelectorKind::Section { lower, length, .. } => {
                    let lower = lower.as_ref().map_or("0".into(), |lower| self.text(lower));
                    let rest = || format!("sizeof({lvalue}) / sizeof({lvalue}[0]) - ({lower})");
                    lengths += &format!("(long)({}) * ", length.as_ref().map_or_else(rest, |length| self.text(length)));
                    format!("[{lower}]")
                }
                _ => self.text(&selector.span),
            };
        }
        let end = item.selectors[..count].last().map_or(item.name.end, |last| last.span.end);
        let entry = Entry {
            pointer: format!("&{lvalue}"),
            size: format!("{lengths}(long)sizeof({lvalue})"),
            flags: flags | if is_member { map::MEMBER } else { 0 },
            name: self.text(&(item.span.start..end)),
            listed: Some(selections[count]),
            base: base.clone(),
        };
        Listed { entry, holder, record: is_member.then_some(base), pointer_member }
    }

    /// Whether a pointer variable may have a copy on the device. The others are passed by value, so that a deferred
    /// construct never reads one that has changed or died.
    fn may_be_mapped(&self, pointer: VariableId, construct: &Construct) -> bool {
        let is_static = !self.program.unit.variables[pointer].is_automatic();
        self.mapped_whole.contains(&pointer) || is_static && construct.directive.clause(&ClauseKind::Nowait).is_none()
    }

    /// The members that a region uses, of the structs that its clauses map in part.
    fn missing_members(&self, region: &Construct, listed: &[Listed]) -> Vec<Entry<'a>> {
        let in_parts =
            listed.iter().filter(|listed| listed.record.is_some()).filter_map(|listed| match listed.holder {
                Holder::Variable(id) | Holder::Pointer(id) => Some(id),
                Holder::InnerPointer => None,
            });
        let entries = |id| {
            let Variable { name, ty, .. } = &self.program.unit.variables[id];
            let base = if ty.is_pointer() { name.clone() } else { format!("&{name}") };
            let flags = map::IMPLICIT | map::MEMBER | map::TO | map::FROM;
            unlisted_members(region, id).into_iter().map(move |bytes| Entry {
                pointer: format!("(const char *){base} + {}", bytes.start),
                ..Entry::new(name, &base, &(bytes.end - bytes.start).to_string(), flags)
            })
        };
        in_parts.collect::<BTreeSet<_>>().into_iter().flat_map(entries).collect()
    }

    /// What holds the pointers through which a region finds an item: `*s->p` for `s->p->q[:n]`, and `a[k]` for
    /// `a[k].q[:n]`. Programs leave these out.
    fn objects_on_the_way(&self, region: &'a Construct, item: &Item) -> Vec<Listed<'a>> {
        let selections = region.selections(item);
        let mut pointers: Vec<usize> = (0..item.selectors.len()).filter(|&at| selections[at].ty.is_pointer()).collect();
        pointers.pop();
        let object_behind = |position: usize| {
            let mut object = self.listed(region, item, position + 1, ONLY_IF_NEEDED);
            if object.record.take().is_some() {
                // For the variable itself, this is `struct_behind`.
                let pointer = (position > 0).then(|| self.listed(region, item, position, 0).entry)?;
                object.entry = Entry {
                    pointer: format!("*{}", pointer.pointer),
                    size: format!("(long)sizeof(**{})", pointer.pointer),
                    flags: object.entry.flags & !map::MEMBER,
                    name: pointer.name,
                    ..object.entry
                };
            }
            Some(object)
        };
        pointers.into_iter().filter_map(object_behind).collect()
    }

    /// Programs map `s->p[:n]` and leave out `*s`, without which the region cannot find the section.
    fn struct_behind(&self, capture: Capture) -> Option<Entry<'a>> {
        let Capture::Pointer(id) = capture else { return None };
        let Variable { name, ty, .. } = &self.program.unit.variables[id];
        let &CType::Record { size, .. } = ty.inner()? else { return None };
        Some(Entry::new(name, name, &size.to_string(), ONLY_IF_NEEDED))
    }

    fn argument(&self, capture: Capture, listed: &[Listed]) -> Entry<'a> {
        let evaluated = |cast: &str, span| {
            Entry::new("a clause", &format!("(long){cast}({})", self.text(&span)), "0", map::ARGUMENT | map::LITERAL)
        };
        let id = match capture {
            Capture::Integer(start, end) => return evaluated("", start..end),
            Capture::Condition(start, end) => return evaluated("!!", start..end),
            Capture::Value(id)
            | Capture::Pointer(id)
            | Capture::Address(id, _)
            | Capture::Copy(id)
            | Capture::DeviceAddress(id)
            | Capture::Size(id, _) => id,
        };
        let variable = &self.program.unit.variables[id];
        let name = &variable.name;
        let address = if matches!(variable.ty, CType::Array(..)) { name.clone() } else { format!("&{name}") };
        let literal = |bits: &str| Entry::new(name, bits, "0", map::ARGUMENT | map::LITERAL);
        let whole = |flags| Entry::new(name, &address, &format!("(long)sizeof({name})"), map::ARGUMENT | flags);
        // A section that starts at an offset is found by its own address.
        let translated = |base: &str, holder: Holder| {
            let item = listed.iter().find(|listed| listed.holder == holder)?;
            Some(Entry { pointer: item.entry.pointer.clone(), ..Entry::new(name, base, "0", map::ARGUMENT) })
        };
        match capture {
            Capture::Value(_) => literal(&match variable.ty {
                CType::Float(ty) => {
                    let (float, bits) = if ty == Type::F32 { ("float", "unsigned") } else { ("double", "long") };
                    format!("(long)(__extension__ (union {{ {float} __value; {bits} __bits; }}){{ {name} }}).__bits")
                }
                _ => format!("(long){name}"),
            }),
            Capture::Size(_, depth) => literal(&format!("sizeof({name}{})", "[0]".repeat(depth))),
            Capture::DeviceAddress(_) => literal(&address),
            Capture::Copy(_) => whole(map::PRIVATE | map::TO),
            Capture::Integer(..) | Capture::Condition(..) => unreachable!("these have no variable"),
            Capture::Pointer(_) => {
                translated(name, Holder::Pointer(id)).unwrap_or_else(|| Entry::new(name, name, "0", map::ARGUMENT))
            }
            Capture::Address(_, Some(mapping)) => whole(map::IMPLICIT | flags(mapping)),
            Capture::Address(_, None) => {
                translated(&address, Holder::Variable(id)).unwrap_or_else(|| whole(map::IMPLICIT | map::TO | map::FROM))
            }
        }
    }
}

/// In the body of `target data`, a pointer of the same name stands for an item of `use_device_ptr` or `use_device_addr`.
/// Refuses the items for which that would change the meaning.
pub fn check_device_address(
    source: &Source,
    construct: &Construct,
    clause: &Clause,
    item: &Item,
) -> Result<(), Diagnostic> {
    let name = source.slice(&item.name);
    let is_name = |token: &Token| source.spelling(token) == name;
    let is_measured = |tokens: &[Token]| source.spelling(&tokens[0]) == b"sizeof" && tokens.iter().any(is_name);
    let is_fine = match construct.selected_types(item)[0] {
        CType::Pointer(_) => clause.kind == ClauseKind::UseDevicePtr || !item.selectors.is_empty(),
        CType::Array(..) => !source.tokens_in(&construct.span()).windows(3).any(is_measured),
        _ => false,
    };
    let is_plain = !item.selectors.iter().any(Selector::is_member);
    let message =
        format!("`{}` supports only pointers, their sections, and arrays that `sizeof` does not measure", clause.name);
    if is_fine && is_plain { Ok(()) } else { Err(Diagnostic::new(source.loc(item.span.start), message)) }
}

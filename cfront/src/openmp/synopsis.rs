//! What a file's device constructs do, as plain data for those who explain them.

use polygpu_ir::Loc;

use super::{Capture, ClauseKind, Construct, HostConstruct, Leaf, MapType, Mapping, Nest, Program};
use crate::ast::Stmt;
use crate::source::Source;

/// The device side of a file.
#[derive(Clone, Debug, Default)]
pub struct DeviceSynopsis {
    pub constructs: Vec<ConstructSynopsis>,
    /// The first and the last place of each target region and device function.
    pub device_code: Vec<[Loc; 2]>,
    /// The loops whose iterations are shared out, each with the name of the directive that does so.
    pub shared_loops: Vec<(Loc, String)>,
}

/// A construct that the host runs.
#[derive(Clone, Debug)]
pub struct ConstructSynopsis {
    pub loc: Loc,
    pub end: Loc,
    /// As it is written: `target teams distribute`.
    pub directive: String,
    pub function: String,
    /// Whether its statement runs on the device.
    pub is_region: bool,
    pub items: Vec<MovedItem>,
}

/// A variable or a section of one.
#[derive(Clone, Debug)]
pub struct MovedItem {
    pub text: String,
    pub motion: Motion,
    /// No `map` clause names it.
    pub is_implicit: bool,
    /// It is copied even where the device has it already.
    pub always: bool,
}

/// What a construct does with an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    ToDevice,
    ToHost,
    BothWays,
    Allocated,
    Released,
    /// A pointer whose data another construct must have mapped.
    Expected,
}

fn mapped(text: String, mapping: Mapping, is_implicit: bool) -> MovedItem {
    let motion = match mapping.ty {
        MapType::To => Motion::ToDevice,
        MapType::From => Motion::ToHost,
        MapType::ToFrom => Motion::BothWays,
        MapType::Alloc => Motion::Allocated,
        MapType::Release | MapType::Delete => Motion::Released,
    };
    MovedItem { text, motion, is_implicit, always: mapping.always }
}

impl Program<'_> {
    pub fn synopsis(&self, source: &Source) -> DeviceSynopsis {
        let regions = self.constructs.iter().filter(|host| host.region.is_some());
        let functions = self.unit.on_device.iter().map(|&(function, _)| &self.unit.functions[function].definition);
        let bodies = functions.flatten().flatten().map(|definition| &definition.body);
        let inner = regions.clone().flat_map(|host| &host.construct.body).chain(bodies).flat_map(Stmt::constructs);
        let shares = |construct: &&Construct| {
            [Leaf::Distribute, Leaf::For, Leaf::Loop].into_iter().any(|leaf| construct.directive.has(leaf))
        };
        let shared_loops = regions.map(|host| host.construct).chain(inner).filter(shares).flat_map(|construct| {
            let loops = Nest::new(construct, self.unit).into_iter().flat_map(|nest| nest.loops);
            loops.map(|shared| (source.loc(shared.at), construct.directive.name.clone()))
        });
        DeviceSynopsis {
            constructs: self.constructs.iter().map(|host| self.construct_synopsis(host, source)).collect(),
            device_code: self
                .device_code()
                .iter()
                .map(|span| [span.start, span.end].map(|at| source.loc(at)))
                .collect(),
            shared_loops: shared_loops.collect(),
        }
    }

    fn construct_synopsis(&self, host: &HostConstruct, source: &Source) -> ConstructSynopsis {
        let (construct, always) = (host.construct, |ty| Mapping { always: true, ..Mapping::plain(ty) });
        let written = construct.directive.items().filter_map(|(clause, item)| {
            let mapping = match clause.kind {
                ClauseKind::Map(mapping) => mapping,
                ClauseKind::To => always(MapType::To),
                ClauseKind::From => always(MapType::From),
                _ => return None,
            };
            Some(mapped(String::from_utf8_lossy(source.slice(&item.span)).into_owned(), mapping, false))
        });
        let name = |id| self.unit.variables[id].name.clone();
        let implicit = host.region.iter().flat_map(|region| &region.captures).filter_map(|&capture| match capture {
            Capture::Address(id, Some(mapping)) => Some(mapped(name(id), mapping, true)),
            Capture::Copy(id) => Some(mapped(name(id), always(MapType::To), true)),
            Capture::Pointer(id) if construct.clauses_naming(id).next().is_none() => {
                Some(MovedItem { text: name(id), motion: Motion::Expected, is_implicit: true, always: false })
            }
            _ => None,
        });
        ConstructSynopsis {
            loc: source.loc(construct.span().start),
            end: source.loc(construct.span().end),
            directive: construct.directive.name.clone(),
            function: self.unit.functions[host.function].name.clone(),
            is_region: host.region.is_some(),
            items: written.chain(implicit).collect(),
        }
    }
}

//! Writes the accepted regions, and what OpenMP's constructs need, into the preprocessed text.
//!
//! No edit changes the number of a line. A prelude holds each region's machine code and image, and a
//! function that calls the code. An epilogue holds what needs the whole file's declarations.

mod assertions;
mod call_site;
mod host_calls;
mod inlining;
mod prelude;
mod size_test;

use std::collections::BTreeSet;

use polygpu_ir::Type;

use crate::ast::{Unit, VariableId};
use crate::lower::{HostCall, Input};
use crate::pragmas::{Role, role};
use crate::source::{Offset, Source, Span};
use crate::surroundings::Lifted;
use crate::types::{RecordId, Site};
use crate::{Accepted, Dialect};
use cranelift_entity::EntityRef;
pub use prelude::{code_and_image, string_literal};

/// Our own lines are those of a system header, about which compilers do not warn.
const OWN_LINES: &str = "\n# 1 \"<polygpu>\" 3\n";

/// Text that takes the place of a span, which may be empty.
pub struct Edit {
    pub span: Span,
    pub text: String,
}

/// What a feature adds to the text. Edits at one offset keep their order.
#[derive(Default)]
pub struct Additions {
    pub prelude: String,
    pub edits: Vec<Edit>,
    pub epilogue: String,
}

impl Additions {
    fn insert(&mut self, (offset, text): (Offset, String)) {
        self.edits.push(Edit { span: offset..offset, text });
    }

    pub fn assert_layouts(&mut self, unit: &Unit, records: Vec<RecordId>) {
        for (site, assertions) in assertions::on_records(unit, records) {
            match site {
                // Before anything else at that offset, while the type is still in scope.
                Site::After(offset) => self.edits.insert(0, Edit { span: offset..offset, text: assertions }),
                Site::EndOfFile => self.epilogue += &(assertions + "\n"),
            }
        }
    }

    /// Gives what goes before the region. A label may stand there, and must be followed by a statement.
    fn lift_declarations(&mut self, region: &Region) -> String {
        let types = region.lifted.iter().flat_map(|lifted| lifted.specifiers.iter().cloned());
        self.edits.extend(types.map(|span| Edit { text: " ".repeat(span.len()), span }));
        region.lifted.iter().map(|lifted| format!("; {}", lifted.declaration)).collect()
    }

    /// Adds the calls of the accepted regions. At one offset, a region closes before all else, and opens after.
    pub fn add_regions(&mut self, source: &Source, dialect: &Dialect, unit: &Unit, regions: &[Region]) {
        let closings = regions.iter().map(|region| Edit {
            span: region.span.end..region.span.end,
            text: call_site::closing(unit, dialect, region),
        });
        self.edits.splice(..0, closings);
        self.assert_layouts(unit, regions.iter().flat_map(|region| &region.records).copied().collect());
        let inputs = regions.iter().flat_map(|region| &region.inputs);
        let globals = inputs.filter_map(|input| if let Input::GlobalAddress(id) = input { Some(*id) } else { None });
        for global in globals.collect::<BTreeSet<_>>() {
            let header = format!("static void *{}(void)", address_function(global));
            self.prelude += &format!("{header};\n");
            self.epilogue += &format!("{header} {{ return (void *)&{}; }}\n", unit.variables[global].name);
        }
        inlining::hints(source, unit, regions).into_iter().for_each(|hint| self.insert(hint));
        for (number, region) in regions.iter().enumerate() {
            let types: Vec<Type> = region.inputs.iter().map(|&input| input_type(unit, input)).collect();
            let test = region.accepted.size_test.as_ref().and_then(size_test::print);
            let weight = test.as_ref().map(|test| test.weight);
            self.prelude += &prelude::region(number, &region.accepted, &types, weight, dialect.machine);
            let opening = call_site::opening(source, unit, dialect, number, region, test.as_ref());
            self.add_host_calls(unit, region);
            let opening = self.lift_declarations(region) + &opening;
            self.insert(place_opening(source, dialect, region.span.start, opening));
        }
    }
}

/// An accepted range.
pub struct Region {
    pub span: Span,
    pub inputs: Vec<Input>,
    pub outputs: Vec<VariableId>,
    /// The types of the results after those: whether the range has returned, and with what.
    pub returned: Vec<Type>,
    pub records: BTreeSet<RecordId>,
    pub host_calls: Vec<HostCall>,
    pub lifted: Vec<Lifted>,
    pub accepted: Accepted,
}

fn c_type(ty: Type) -> &'static str {
    match ty {
        Type::Bool | Type::I32 => "int",
        Type::I8 => "signed char",
        Type::I16 => "short",
        Type::I64 => "long",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::Ptr(_) => "void *",
    }
}

fn scalar_type(unit: &Unit, variable: VariableId) -> Type {
    unit.variables[variable].ty.scalar().expect("only scalars are passed by value")
}

fn input_type(unit: &Unit, input: Input) -> Type {
    match input {
        Input::Value(variable) => scalar_type(unit, variable),
        Input::Address(_) | Input::GlobalAddress(_) | Input::HostFunction(_) | Input::OutputCount => Type::PTR,
        Input::Size(..) => Type::I64,
    }
}

fn address_function(global: VariableId) -> String {
    format!("__polygpu_address_{}", global.index())
}

/// Where the opening goes: before the pragmas that may be about the first loop.
fn place_opening(source: &Source, dialect: &Dialect, start: Offset, opening: String) -> (Offset, String) {
    let pragmas = source.pragmas_before(start).iter().rev().map(|pragma| (pragma, role(pragma, dialect)));
    let attached = pragmas.take_while(|(_, role)| matches!(role, Role::Hint | Role::Boundary));
    match attached.filter(|(_, role)| *role == Role::Hint).last() {
        Some((pragma, _)) => (pragma.span.start, format!("{opening}\n# {}\n", source.loc(pragma.span.start).line)),
        None => (start, opening),
    }
}

/// Compilers take the file's name from a line marker on the first line, and its folder from one on the second.
/// Gives where those end, and the marker that makes the next line what it was.
fn after_first_markers<'t>(source: &Source<'t>) -> (Offset, &'t [u8]) {
    let is_marker = |span: &&Span| source.slice(span).get(2).is_some_and(u8::is_ascii_digit);
    let Some(first) = source.directives.first().filter(|first| first.start == 0).filter(is_marker) else {
        return (0, b"# 1 \"<input>\"");
    };
    let folder =
        source.directives.get(1).filter(|next| next.start == first.end + 1 && source.slice(next).ends_with(b"//\""));
    (folder.unwrap_or(first).end, source.slice(first))
}

pub fn rewrite(source: &Source, dialect: &Dialect, mut additions: Additions) -> Vec<u8> {
    let prelude = format!("{OWN_LINES}{}{}\n{}", prelude::common(), assertions::on_dialect(dialect), additions.prelude);
    additions.insert((source.text.len() as Offset, format!("{OWN_LINES}{}", additions.epilogue)));
    additions.edits.sort_by_key(|edit| (edit.span.start, edit.span.end));

    let (mut copied, marker) = after_first_markers(source);
    let mut text =
        [source.slice(&(0..copied)), prelude.as_bytes(), marker, if copied == 0 { b"\n" } else { b"" }].concat();
    for edit in additions.edits {
        text.extend(source.slice(&(copied..edit.span.start)));
        text.extend(edit.text.as_bytes());
        copied = edit.span.end;
    }
    text
}

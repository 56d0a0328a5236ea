//! The C around an accepted range: the size test, the call, and the results.
//!
//! A small hot loop must cost what it did. So the test is one comparison of integers, and all else is in a cold
//! function that takes its inputs in slots, and leaves its outputs in the same.

use cranelift_entity::EntityRef;
use polygpu_abi::copies::SAVING_CALL_SYMBOL;
use polygpu_ir::Type;

use super::prelude::{limit_variable, region_function, slot_member};
use super::size_test::SizeTest;
use super::{Region, address_function, assertions, c_type, host_calls, input_type, scalar_type};
use crate::ast::{Storage, Unit, VariableId};
use crate::lower::Input;
use crate::source::Source;
use crate::{Dialect, Machine};

/// The bytes below the stack pointer in which a function that makes no calls may keep its locals.
const RED_ZONE: usize = 128;

/// How many inputs of each kind, integer or floating, and how many outputs, surely find registers.
const MOST_IN_REGISTERS: usize = 10;

/// What follows the original statements.
pub fn closing(unit: &Unit, dialect: &Dialect, region: &Region) -> String {
    if !dialect.verifies {
        return " } }".into();
    }
    let store = |(position, &id): (usize, _)| {
        let (ty, name) = (scalar_type(unit, id), &unit.variables[id].name);
        format!("__polygpu_slots[{position}].{} = ({}){name}; ", slot_member(ty), c_type(ty))
    };
    let outputs: String = region.outputs.iter().enumerate().map(store).collect();
    format!(
        " }} if (__polygpu_outcome > 1) {{ {outputs}(*(void (**)(long))__polygpu_outcome)(__polygpu_outcome); }} }}"
    )
}

/// What goes before them.
pub fn opening(
    source: &Source,
    unit: &Unit,
    dialect: &Dialect,
    number: usize,
    region: &Region,
    test: Option<&SizeTest>,
) -> String {
    let declare = |tested: bool| -> String {
        let inputs = region.inputs.iter().enumerate();
        let inputs = inputs.filter(|(position, _)| test.is_some_and(|test| test.inputs[*position]) == tested);
        inputs.map(|(position, &input)| declaration(unit, region, position, input)).collect()
    };
    let types: Vec<Type> = region.inputs.iter().map(|&input| input_type(unit, input)).collect();
    let results = region.outputs.len() + region.returned.len();
    let floats = types.iter().filter(|ty| ty.is_float()).count();
    // gcc copies the path in front of the assembly, and does not escape it.
    let path = &source.files[source.loc(region.span.start).file as usize];
    let hides_call = test.is_some()
        && !dialect.verifies
        && region.host_calls.is_empty()
        && !path.contains(['"', '\\', '\n'])
        && dialect.machine == Machine::X86_64
        && dialect.last_flag(|flag| flag.starts_with("-masm=")).is_none_or(|flag| flag == "-masm=att")
        && floats.max(types.len() - floats).max(results) <= MOST_IN_REGISTERS
        && types.len() + results <= 2 * MOST_IN_REGISTERS;
    let call = if hides_call { hidden_call } else { plain_call }(number, &types, results);
    let size = test.map_or("0", |test| &test.size);
    let (mut copies, mut remember) = (String::new(), String::new());
    for (position, &input) in region.inputs.iter().enumerate() {
        if let Input::Value(id) = input
            && is_shared_output(unit, region, id)
        {
            copies += &format!("{} {} = 0; ", c_type(types[position]), value_on_entry(id));
            remember += &format!("{} = {}; ", value_on_entry(id), argument_name(position));
        }
    }
    let call = format!("__extension__ ({{ {}{}{remember}{call}; }})", declare(false), declare(true));
    let limit = limit_variable(number);
    let condition = match dialect.verifies {
        true => format!("long __polygpu_outcome = {call}; if (__polygpu_outcome == 1)"),
        false => {
            format!("if (__builtin_expect(__extension__ ({{ {}{size}; }}) >= {limit}, 0) && {call})", declare(true))
        }
    };
    let count = format!("unsigned long {} = 0; ", host_calls::OUTPUT_COUNT);
    format!(
        "{{ {}{}{copies}union __polygpu_slot __polygpu_slots[{}] __attribute__((__unused__)); {condition} {{ {}}} else {{ ",
        assertions::on_variables(unit, region),
        if region.host_calls.is_empty() { "" } else { &count },
        if hides_call { results } else { types.len().max(results) }.max(1),
        assign_outputs(unit, region),
    )
}

pub fn argument_name(position: usize) -> String {
    format!("__polygpu_a{position}")
}

/// Whether this is an output that other threads can reach.
fn is_shared_output(unit: &Unit, region: &Region, id: VariableId) -> bool {
    let variable = &unit.variables[id];
    region.outputs.contains(&id) && !variable.is_followed() && !variable.is_register
}

/// Holds what the region was given for such an output.
fn value_on_entry(variable: VariableId) -> String {
    format!("__polygpu_before{}", variable.index())
}

fn declaration(unit: &Unit, region: &Region, position: usize, input: Input) -> String {
    let (ty, name) = (c_type(input_type(unit, input)), argument_name(position));
    let value = match input {
        Input::Value(id) => match &unit.variables[id] {
            variable if variable.storage != Storage::Automatic || variable.has_initializer => variable.name.clone(),
            // It may have no value yet. An equal result is not stored, so the argument must be what its memory holds.
            variable if is_shared_output(unit, region, id) => {
                format!("({{ __asm__(\"\" : \"+m\"({0})); {0}; }})", variable.name)
            }
            // And clang takes a use of an argument with no value to be unreachable.
            variable => format!(
                "({{ {ty} __polygpu_value = ({ty}){}; __asm__(\"\" : \"+r\"(__polygpu_value)); __polygpu_value; }})",
                variable.name
            ),
        },
        Input::Address(id) => format!("&{}", unit.variables[id].name),
        Input::GlobalAddress(id) => format!("{}()", address_function(id)),
        Input::HostFunction(start) => host_calls::function_name(start),
        Input::OutputCount => format!("&{}", host_calls::OUTPUT_COUNT),
        Input::Size(id, depth) => format!("sizeof({}{})", unit.variables[id].name, "[0]".repeat(depth)),
    };
    format!("{ty} {name} = ({ty}){value}; ")
}

fn plain_call(number: usize, inputs: &[Type], _outputs: usize) -> String {
    let store = |(position, &ty): (usize, &Type)| {
        format!("__polygpu_slots[{position}].{} = {}; ", slot_member(ty), argument_name(position))
    };
    format!("{}{}(__polygpu_slots)", inputs.iter().enumerate().map(store).collect::<String>(), region_function(number))
}

/// The host compiler takes this for a few instructions that change no other register. Around a call, it would move
/// the loop's values to registers that the function must save, and would give the function a frame.
fn hidden_call(number: usize, inputs: &[Type], outputs: usize) -> String {
    let frame = RED_ZONE + 8 * inputs.len().max(outputs);
    let mut code = format!("lea -{frame}(%%rsp), %%rsp; ");
    let (mut taken, mut given) = (Vec::new(), vec!["\"+a\"(__polygpu_result)".to_owned()]);
    for (position, ty) in inputs.iter().enumerate() {
        let (width, register) = if ty.is_float() { ("", 'x') } else { ("q", 'r') };
        code += &format!("movq %{width}{}, {}(%%rsp); ", 1 + outputs + position, 8 * position);
        taken.push(format!("\"{register}\"({})", argument_name(position)));
    }
    code += &format!("call {SAVING_CALL_SYMBOL}; ");
    for position in 0..outputs {
        code += &format!("movq {}(%%rsp), %{}; ", 8 * position, 1 + position);
        given.push(format!("\"=r\"(__polygpu_slots[{position}].{})", slot_member(Type::I64)));
    }
    format!(
        "long __polygpu_result = (long){}; \
         __asm__ __volatile__ __inline__(\"{code}lea {frame}(%%rsp), %%rsp\" : {} : {} : \"memory\", \"cc\"); \
         __polygpu_result",
        region_function(number),
        given.join(", "),
        taken.join(", "),
    )
}

fn assign_outputs(unit: &Unit, region: &Region) -> String {
    let mut text = String::new();
    for (position, &id) in region.outputs.iter().enumerate() {
        let (variable, ty) = (&unit.variables[id], scalar_type(unit, id));
        let (name, value) = (&variable.name, format!("__polygpu_slots[{position}].{}", slot_member(ty)));
        if is_shared_output(unit, region, id) {
            // The loops may not have written it, and then another thread may have, in the meantime.
            let before = value_on_entry(id);
            text += &match ty.is_float() {
                true => format!("if (__builtin_memcmp(&{before}, &{value}, sizeof {before})) "),
                false => format!("if ({before} != {value}) "),
            };
        }
        text += &format!("{name} = {value}; ");
    }
    let slot = |(ty, position): (&Type, usize)| format!("__polygpu_slots[{position}].{}", slot_member(*ty));
    let mut returned = region.returned.iter().zip(region.outputs.len()..).map(slot);
    if let Some(has_returned) = returned.next() {
        text += &format!("if ({has_returned}) return {}; ", returned.next().unwrap_or_default());
    }
    text
}

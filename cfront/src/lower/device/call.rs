//! Calls between device functions. Parameters are as for a range's callees, but globals are reached by name.

use polygpu_ir::{Function, Linkage, Name, Op, Type, Value};

use super::super::{Lowered, Lowering};
use crate::ast::{Expr, ExprKind, FunctionId, Obstacle};
use crate::source::Offset;
use crate::types::CType;

impl Lowering<'_, '_> {
    /// Calls a function that another file or the device runtime defines.
    pub(super) fn call_import(
        &mut self,
        name: &str,
        arguments: &[Value],
        results: &[Type],
        at: Offset,
    ) -> Lowered<Vec<Value>> {
        let (parameters, loc) = (self.builder.function.types(arguments), self.at(at).loc);
        let import = self.translator.device().imports.entry(name.into()).or_insert_with(|| {
            let mut import = Function::new(name, Linkage::Import, &parameters, results);
            import.loc = loc;
            import
        });
        if import.types(import.params()) != parameters || import.result_types != results {
            return Err(Obstacle::new(at, format!("the calls to `{name}` do not agree on its type")));
        }
        Ok(self.builder.call(name, arguments, results))
    }

    /// The address for a struct result, if there is one, then the arguments as these types.
    fn arguments<'e>(
        &mut self,
        call: &Expr,
        typed: impl Iterator<Item = (&'e Expr, &'e CType)>,
    ) -> Lowered<Vec<Value>> {
        let mut arguments = Vec::new();
        if call.ty.is_aggregate() {
            arguments.push(self.allocate(&call.ty, call.at)?);
        } else if call.ty != CType::Void {
            self.scalar(&call.ty, call.at)?;
        }
        for (argument, ty) in typed {
            arguments.push(self.argument(argument, ty)?);
        }
        Ok(arguments)
    }

    pub(in super::super) fn device_call(&mut self, call: &Expr) -> Lowered<Option<Value>> {
        let (at, result_type) = (call.at, call.ty.scalar());
        let (arguments, results);
        if let ExprKind::Call(id) = call.kind {
            let (unit, function) = (self.unit, &self.unit.functions[id]);
            if let Some(result) = self.device_library(function, call)? {
                return Ok(result);
            }
            match &function.definition {
                Some(Err(obstacle)) => return Err(obstacle.clone()),
                Some(Ok(definition)) => {
                    if !definition.is_variadic && !definition.fits(call) {
                        return Err(Obstacle::new(
                            at,
                            format!("the call to `{}` does not match its definition", function.name),
                        ));
                    }
                    let types = definition.parameters.iter().map(|parameter| &unit.variables[parameter.variable].ty);
                    arguments = self.arguments(call, call.operands.iter().zip(types))?;
                    results = self.at(at).call(function.name.as_str(), &arguments, result_type.as_slice());
                }
                None if function.is_from_system && !function.name.starts_with("omp_") => {
                    return Err(Obstacle::new(at, format!("`{}` is not available on the device", function.name)));
                }
                None => {
                    arguments = self.arguments(call, call.operands.iter().map(|argument| (argument, &argument.ty)))?;
                    results = self.call_import(&function.name, &arguments, result_type.as_slice(), at)?;
                }
            }
        } else {
            let callee = self.value(&call.operands[0])?;
            arguments = self.arguments(call, call.operands[1..].iter().map(|argument| (argument, &argument.ty)))?;
            let inst =
                self.at(at).inst(Op::CallIndirect, &[&[callee], &arguments[..]].concat(), result_type.as_slice());
            results = self.builder.function[inst].results.to_vec();
        }
        Ok(if call.ty.is_aggregate() { arguments.first() } else { results.first() }.copied())
    }

    pub(super) fn symbol_address(&mut self, symbol: Name) -> Value {
        self.builder.value(Op::Address(symbol), &[], Type::PTR)
    }

    pub(in super::super) fn function_address(&mut self, id: FunctionId, at: Offset) -> Lowered<Value> {
        let symbol = self.translator.function_symbol(id, at)?;
        self.at(at);
        Ok(self.symbol_address(symbol))
    }
}

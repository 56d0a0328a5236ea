//! Short forms for those who build loops over arrays by hand.

use crate::{Builder, Compare, Counter, Flags, Function, Linkage, Module, Name, Op, Type, Value};

impl Function {
    /// An exported function with these named parameters. It gives what `body` returns at its end, if anything.
    pub fn export<const N: usize>(
        name: impl Into<Name>,
        params: [(&str, Type); N],
        body: impl FnOnce(&mut Builder, [Value; N]),
    ) -> Function {
        Function::export_list(name, &params, |builder, values| body(builder, std::array::from_fn(|k| values[k])))
    }

    /// [`export`](Self::export), for any number of parameters.
    pub fn export_list(
        name: impl Into<Name>,
        params: &[(&str, Type)],
        body: impl FnOnce(&mut Builder, &[Value]),
    ) -> Function {
        let types: Vec<Type> = params.iter().map(|&(_, ty)| ty).collect();
        let mut function = Function::new(name, Linkage::Export, &types, &[]);
        let values = function.params().to_vec();
        function.names.extend(values.iter().zip(params).map(|(&value, &(name, _))| (value, name.into())));
        body(&mut Builder::new(&mut function), &values);
        match function.terminator(function.body()) {
            Some(end) if function[end].op == Op::Return => {
                function.result_types = function[end].args.iter().map(|&value| function.ty_or_any(value)).collect();
            }
            Some(_) => {}
            None => Builder::new(&mut function).return_(&[]),
        }
        function
    }
}

impl Builder<'_> {
    /// `for (name = 0; name < bound; name++)`
    pub fn count(&mut self, name: &str, bound: Value, body: impl FnOnce(&mut Self, Value)) {
        self.count_with(name, bound, [], |builder, counter, []| {
            body(builder, counter);
            []
        });
    }

    /// [`count`](Self::count) with values that each iteration hands to the next. Gives the last ones.
    pub fn count_with<const N: usize>(
        &mut self,
        name: &str,
        bound: Value,
        initial: [Value; N],
        body: impl FnOnce(&mut Self, Value, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        let start = self.int(self.ty(bound), 0);
        let counter = Counter { start, compare: Compare::SLt, bound, step: 1, flags: Flags::NO_WRAP };
        let last = self.for_(counter, &initial, |builder, counter, carried| {
            builder.function.names.insert(counter, name.into());
            body(builder, counter, std::array::from_fn(|k| carried[k])).to_vec()
        });
        std::array::from_fn(|k| last[k])
    }

    /// `array[index]`, of an array of `ty`.
    pub fn get(&mut self, ty: Type, array: Value, index: Value) -> Value {
        let element = self.element(array, index, ty.bytes().into());
        self.load(ty, element)
    }

    /// `array[index] = value`, of an array of the value's type.
    pub fn set(&mut self, array: Value, index: Value, value: Value) {
        let element = self.element(array, index, self.ty(value).bytes().into());
        self.store(element, value);
    }
}

/// A source-level module of one function.
impl From<Function> for Module {
    fn from(function: Function) -> Module {
        Module { functions: vec![function], ..Module::default() }
    }
}

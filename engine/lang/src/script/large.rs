//! Large lists and maps of the store and the data, as handles that a script cannot tell from Rhai's own.
//!
//! To read, write, add or count costs what the item costs. Any other function of Rhai is given a copy of the
//! collection's top level, so it behaves exactly as it does on a small one.

use std::any::TypeId;
use std::sync::Arc;

use rhai::plugin::RhaiFunc;
use rhai::{
    Array, Dynamic, EvalAltResult, FuncRegistration, INT, ImmutableString, Module, NativeCallContext, Position,
};
use runthrough_results::{Json, List, Map};

use super::Fallible;
use super::convert::{copy, from_script, to_script};
use crate::limits;

#[derive(Clone)]
pub struct LargeList(pub List);

#[derive(Clone)]
pub struct LargeMap(pub Map);

/// The functions on lists and maps that leave them as they are.
const READING: &str = "+ == != all contains extract filter find find_map get index_of join map order order_by order_desc \
    reduce reduce_rev some to_debug to_json to_string values zip";
/// Those that change them.
const WRITING: &str = "+= append chop clear dedup drain fill_with for_each insert mixin pad pop remove retain reverse \
    set shift sort sort_by sort_desc splice split truncate";
/// Those that take a second list or map as a whole, and not as an item.
const TAKING_ANOTHER: &str = "+ == != += append fill_with mixin splice zip";
const MOST_PARAMETERS: usize = 4;

pub fn content(value: &Dynamic) -> Option<Json> {
    let list = || value.read_lock::<LargeList>().map(|list| Json::List(list.0.clone()));
    list().or_else(|| value.read_lock::<LargeMap>().map(|map| Json::Map(map.0.clone())))
}

pub fn module() -> Module {
    let mut module = Module::new();
    module.set_custom_type::<LargeList>("array").set_custom_type::<LargeMap>("map");
    module.set_iterable_result::<LargeList, Dynamic>();
    add_copying_functions(&mut module);
    add_list_functions(&mut module);
    add_map_functions(&mut module);
    module
}

impl IntoIterator for LargeList {
    type Item = Fallible<Dynamic>;
    type IntoIter = Box<dyn Iterator<Item = Self::Item>>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new((0..self.0.len()).filter_map(move |index| Some(to_script(self.0.get(index)?).map_err(Into::into))))
    }
}

type Arguments<'a, 'b> = &'a mut [&'b mut Dynamic];

/// Adds a function that looks after constants itself: Rhai writes an item back after any method call on it, and on
/// `data` that must be let pass.
fn add(
    module: &mut Module,
    name: &str,
    types: &[TypeId],
    function: impl Fn(&NativeCallContext<'_>, Arguments<'_, '_>) -> Fallible<Dynamic> + Send + Sync + 'static,
) {
    let function = RhaiFunc::Method {
        func: Arc::new(move |context, arguments| function(&context.expect("it asks for a context"), arguments)),
        has_context: true,
        is_pure: true,
        is_volatile: true,
    };
    FuncRegistration::new(name).set_into_module_raw(module, types, function);
}

fn add_copying_functions(module: &mut Module) {
    let any = TypeId::of::<Dynamic>();
    let kinds =
        [(TypeId::of::<LargeList>(), TypeId::of::<Array>()), (TypeId::of::<LargeMap>(), TypeId::of::<rhai::Map>())];
    for (names, writes) in [(READING, false), (WRITING, true)] {
        for name in names.split_whitespace() {
            let takes_another = TAKING_ANOTHER.split(' ').any(|other| other == name);
            let call = move |context: &NativeCallContext<'_>, arguments: Arguments<'_, '_>| {
                call_on_copy(context, arguments, writes, takes_another)
            };
            for (large, small) in kinds {
                for count in 1..=MOST_PARAMETERS {
                    add(module, name, &[large, any, any, any][..count], call);
                }
                if takes_another {
                    let signatures: [&[TypeId]; 4] =
                        [&[small, large], &[small, large, any], &[small, any, large], &[small, any, any, large]];
                    signatures.into_iter().for_each(|types| add(module, name, types, call));
                }
            }
        }
    }
    for (large, _) in kinds {
        for (name, answer) in [("==", false), ("!=", true)] {
            add(module, name, &[large, TypeId::of::<()>()], move |_, _| Ok(answer.into()));
        }
    }
    // Rhai's own would print a handle inside the map by the name of its type.
    add(module, "to_json", &[TypeId::of::<rhai::Map>()], |_, arguments| {
        let whole = without_handles(arguments[0].clone())?;
        Ok(rhai::format_map_as_json(&*whole.as_map_ref()?).into())
    });
}

fn call_on_copy(
    context: &NativeCallContext<'_>,
    arguments: Arguments<'_, '_>,
    writes: bool,
    takes_another: bool,
) -> Fallible<Dynamic> {
    let mut copies = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        let copied = match content(argument) {
            Some(large) if index == 0 || takes_another => copy(&large, to_script)?,
            _ => (**argument).clone(),
        };
        copies.push(constant_like(arguments[0].is_read_only() && index == 0, copied));
    }
    let result = context.call_native_fn_raw(context.fn_name(), true, &mut copies.iter_mut().collect::<Vec<_>>())?;
    if writes && !arguments[0].is_read_only() {
        *arguments[0] = copies.swap_remove(0);
    }
    Ok(result)
}

fn without_handles(mut value: Dynamic) -> Fallible<Dynamic> {
    fn whole(value: &Json) -> Result<Dynamic, String> {
        copy(value, whole)
    }
    if let Some(large) = content(&value) {
        return Ok(whole(&large)?);
    }
    if let Ok(mut items) = value.as_array_mut() {
        items.iter_mut().try_for_each(|item| without_handles(item.take()).map(|whole| *item = whole))?;
    }
    if let Ok(mut map) = value.as_map_mut() {
        map.values_mut().try_for_each(|item| without_handles(item.take()).map(|whole| *item = whole))?;
    }
    Ok(value)
}

fn constant_like(is_constant: bool, value: Dynamic) -> Dynamic {
    if is_constant { value.into_read_only() } else { value }
}

fn handle<T: Clone + Send + Sync + 'static>(value: &Dynamic) -> T {
    value.read_lock::<T>().expect("the function is registered for this type").clone()
}

fn list_of(value: &Dynamic) -> List {
    handle::<LargeList>(value).0
}

fn map_of(value: &Dynamic) -> Map {
    handle::<LargeMap>(value).0
}

/// An item of `holder`, which is constant if that is.
fn item(holder: &Dynamic, value: Option<&Json>) -> Fallible<Dynamic> {
    Ok(constant_like(holder.is_read_only(), to_script(value.unwrap_or(&Json::Null))?))
}

/// Puts a changed collection in the place of its handle.
fn save(context: &NativeCallContext<'_>, holder: &mut Dynamic, changed: Json) -> Fallible<Dynamic> {
    if holder.is_read_only() {
        let error = match context.fn_name() {
            INDEX_SET => EvalAltResult::ErrorAssignmentToConstant("data".to_owned(), Position::NONE),
            name => EvalAltResult::ErrorNonPureMethodCallOnConstant(name.to_owned(), Position::NONE),
        };
        return Err(error.into());
    }
    if changed.bytes() > limits::SCRIPT_VALUE_BYTES {
        return Err(EvalAltResult::ErrorDataTooLarge("Size of a list or map".to_owned(), Position::NONE).into());
    }
    *holder = to_script(&changed)?;
    Ok(Dynamic::UNIT)
}

/// Rhai's names for `value[key]` and `value[key] = item`.
const INDEX_GET: &str = "index$get$";
const INDEX_SET: &str = "index$set$";

/// A negative index counts from the end.
fn position(list: &List, index: &Dynamic) -> Fallible<usize> {
    let index = index.as_int()?;
    let from_start = if index < 0 { index.saturating_add(list.len() as INT) } else { index };
    let position = usize::try_from(from_start).ok().filter(|position| *position < list.len());
    position.ok_or_else(|| EvalAltResult::ErrorArrayBounds(list.len(), index, Position::NONE).into())
}

fn add_list_functions(module: &mut Module) {
    let (list, int, any) = (TypeId::of::<LargeList>(), TypeId::of::<INT>(), TypeId::of::<Dynamic>());
    for name in ["len", "get$len"] {
        add(module, name, &[list], |_, arguments| Ok((list_of(arguments[0]).len() as INT).into()));
    }
    for name in ["is_empty", "get$is_empty"] {
        add(module, name, &[list], |_, arguments| Ok(list_of(arguments[0]).is_empty().into()));
    }
    add(module, INDEX_GET, &[list, int], |_, arguments| {
        let list = list_of(arguments[0]);
        item(arguments[0], list.get(position(&list, arguments[1])?))
    });
    add(module, "get", &[list, int], |_, arguments| {
        let list = list_of(arguments[0]);
        item(&Dynamic::UNIT, position(&list, arguments[1]).ok().and_then(|index| list.get(index)))
    });
    add(module, INDEX_SET, &[list, int, any], |context, arguments| {
        let (mut list, value) = (list_of(arguments[0]), from_script(arguments[2], 1)?);
        let index = position(&list, arguments[1])?;
        if list.get(index) == Some(&value) {
            return Ok(Dynamic::UNIT);
        }
        list.set(index, value);
        save(context, arguments[0], Json::List(list))
    });
    add(module, "push", &[list, any], |context, arguments| {
        let mut list = list_of(arguments[0]);
        list.push(from_script(arguments[1], 1)?);
        save(context, arguments[0], Json::List(list))
    });
    add(module, "pop", &[list], |context, arguments| {
        let mut list = list_of(arguments[0]);
        let last = list.len().checked_sub(1).map(|index| list.remove(index));
        save(context, arguments[0], Json::List(list)).and_then(|_| item(&Dynamic::UNIT, last.as_ref()))
    });
    let joined = |arguments: Arguments<'_, '_>| -> Fallible<Json> {
        let mut list = list_of(arguments[0]);
        for added in arguments[1].as_array_ref()?.iter() {
            list.push(from_script(added, 1)?);
        }
        Ok(Json::List(list))
    };
    let with_array = [list, TypeId::of::<Array>()];
    add(module, "+", &with_array, move |_, arguments| Ok(to_script(&joined(arguments)?)?));
    for name in ["+=", "append"] {
        add(module, name, &with_array, move |context, arguments| {
            let joined = joined(arguments)?;
            save(context, arguments[0], joined)
        });
    }
}

fn add_map_functions(module: &mut Module) {
    let (map, text, any) = (TypeId::of::<LargeMap>(), TypeId::of::<ImmutableString>(), TypeId::of::<Dynamic>());
    let key = |value: &Dynamic| value.to_string();
    add(module, "len", &[map], |_, arguments| Ok((map_of(arguments[0]).len() as INT).into()));
    add(module, "is_empty", &[map], |_, arguments| Ok(map_of(arguments[0]).is_empty().into()));
    add(module, "keys", &[map], |_, arguments| Ok(keys(&map_of(arguments[0])).into()));
    add(module, "contains", &[map, text], move |_, arguments| {
        Ok(map_of(arguments[0]).get(&key(arguments[1])).is_some().into())
    });
    add(module, INDEX_GET, &[map, text], move |_, arguments| {
        item(arguments[0], map_of(arguments[0]).get(&key(arguments[1])))
    });
    add(module, "get", &[map, text], move |_, arguments| {
        item(&Dynamic::UNIT, map_of(arguments[0]).get(&key(arguments[1])))
    });
    for name in [INDEX_SET, "set"] {
        add(module, name, &[map, text, any], move |context, arguments| {
            let (mut map, key, value) = (map_of(arguments[0]), key(arguments[1]), from_script(arguments[2], 1)?);
            if map.get(&key) == Some(&value) {
                return Ok(Dynamic::UNIT);
            }
            map.insert(&key, value);
            save(context, arguments[0], Json::Map(map))
        });
    }
    add(module, "remove", &[map, text], move |context, arguments| {
        let mut map = map_of(arguments[0]);
        let removed = map.remove(&key(arguments[1]));
        save(context, arguments[0], Json::Map(map)).and_then(|_| item(&Dynamic::UNIT, removed.as_ref()))
    });
}

pub fn keys(map: &Map) -> Array {
    map.keys().map(Into::into).collect()
}

//! The store and the data as a template sees them. Only the parts that it reads are converted.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object, ObjectExt, ObjectRepr, Serde};
use runthrough_results::{Json, List, Map};

pub fn to_template(value: &Json) -> Value {
    match value {
        Json::List(list) => Value::from_object(ListObject(list.clone())),
        Json::Map(map) => Value::from_object(MapObject(map.clone())),
        scalar => Serde(scalar).into(),
    }
}

#[derive(Debug)]
struct ListObject(List);

impl Object for ListObject {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.get(key.as_usize()?).map(to_template)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.0.len())
    }
}

#[derive(Debug)]
struct MapObject(Map);

impl Object for MapObject {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.get(key.as_str()?).map(to_template)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.mapped_rev_enumerator(|map| Box::new(map.0.keys().map(Value::from)))
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(self.0.len())
    }
}

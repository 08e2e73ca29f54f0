//===- Program.cpp - What one step leaves for a later one -----------------===//

#include "Program.h"

#include "mlir/IR/Builders.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr StringLiteral kEntryAttrName = "tokir.entry";
static constexpr StringLiteral kMessagesAttrName = "tokir.messages";

static ArrayAttr encode(Builder &b, ArrayRef<EntryValue> values) {
  SmallVector<Attribute> list;
  for (const EntryValue &value : values) {
    SmallVector<Attribute> axes;
    for (ArrayRef<int16_t> dimAxes : value.axes)
      axes.push_back(b.getDenseI16ArrayAttr(dimAxes));
    list.push_back(
        b.getDictionaryAttr({{"name", b.getStringAttr(value.name)},
                             {"type", TypeAttr::get(value.type)},
                             {"axes", b.getArrayAttr(axes)},
                             {"donated", b.getBoolAttr(value.isDonated)},
                             {"table", b.getBoolAttr(value.isTable)}}));
  }
  return b.getArrayAttr(list);
}

static SmallVector<EntryValue, 0> decode(ArrayAttr list) {
  SmallVector<EntryValue, 0> values;
  for (auto fields : list.getAsRange<DictionaryAttr>()) {
    EntryValue &value = values.emplace_back();
    value.name = fields.getAs<StringAttr>("name");
    value.type = fields.getAs<TypeAttr>("type").getValue();
    for (Attribute axes : fields.getAs<ArrayAttr>("axes"))
      value.axes.push_back(cast<DenseI16ArrayAttr>(axes).asArrayRef());
    value.isDonated = fields.getAs<BoolAttr>("donated").getValue();
    auto isTable = fields.getAs<BoolAttr>("table");
    value.isTable = isTable && isTable.getValue();
  }
  return values;
}

std::optional<Entry> Entry::readFrom(Operation *function) {
  auto fields = function->getAttrOfType<DictionaryAttr>(kEntryAttrName);
  if (!fields)
    return std::nullopt;
  return Entry{fields.getAs<StringAttr>("name"),
               fields.getAs<DenseI64ArrayAttr>("grid").asArrayRef(),
               decode(fields.getAs<ArrayAttr>("arguments")),
               decode(fields.getAs<ArrayAttr>("results"))};
}

void Entry::writeTo(Operation *function) const {
  Builder b(function);
  function->setAttr(kEntryAttrName,
                    b.getDictionaryAttr({{"name", b.getStringAttr(name)},
                                         {"grid", b.getDenseI64ArrayAttr(grid)},
                                         {"arguments", encode(b, arguments)},
                                         {"results", encode(b, results)}}));
}

void Entry::eraseFrom(Operation *function) {
  function->removeAttr(kEntryAttrName);
}

LogicalResult tok::verifyBufferized(ModuleOp module) {
  auto verify = [](Operation *op) -> WalkResult {
    if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>))
      return op->emitOpError("needs --tok-bufferize first");
    return success();
  };
  return failure(module.walk(verify).wasInterrupted());
}

MessageTable::MessageTable(ModuleOp module) : module(module) {
  if (auto saved = module->getAttrOfType<ArrayAttr>(kMessagesAttrName))
    messages.insert_range(saved);
}

int64_t MessageTable::add(Location loc, StringRef message) {
  std::string place;
  if (auto file = loc->findInstanceOf<FileLineColLoc>())
    place = llvm::formatv("{0}:{1}:{2}: ", file.getFilename().strref(),
                          file.getLine(), file.getColumn());
  Attribute text = StringAttr::get(loc.getContext(), place + message);
  messages.insert(text);
  // A message that repeats is mostly a recent one.
  return messages.rend() - llvm::find(llvm::reverse(messages), text) - 1;
}

void MessageTable::save() const {
  module->setAttr(kMessagesAttrName,
                  ArrayAttr::get(module->getContext(), getAll()));
}

void MessageTable::erase() const { module->removeAttr(kMessagesAttrName); }

//===- Symbols.cpp - Who refers to a symbol -------------------------------===//

#include "Support/Symbols.h"

#include "mlir/IR/SymbolTable.h"

using namespace mlir;

tok::SymbolUsers tok::findSymbolUsers(Operation *root) {
  SymbolTableCollection tables;
  SymbolUsers users;
  root->walk([&](Operation *op) {
    Operation *table = op->getParentWithTrait<OpTrait::SymbolTable>();
    if (op == root || !table)
      return;
    op->getAttrDictionary().walk<WalkOrder::PreOrder>([&](SymbolRefAttr name) {
      if (Operation *symbol = tables.lookupSymbolIn(table, name))
        users[symbol].insert(op);
      return WalkResult::skip();
    });
  });
  return users;
}

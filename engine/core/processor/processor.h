// The plain processor: any one instruction, through the bus. The faster ones must equal it.
//
// As in ale-py, an instruction's cycles pass before its accesses, and of the real chip's dummy
// accesses there are only those around the stack.
#pragma once

#include "console/bus.h"

void processor_step(Bus *bus);
bool processor_is_valid(const Processor *processor);

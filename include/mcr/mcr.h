#pragma once

#include "mcr/masks.h"
#include "mcr/messages.h"
#include "mcr/remover.h"
#include "mcr/training.h"

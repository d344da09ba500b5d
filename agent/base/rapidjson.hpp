#pragma once

// RapidJSON 1.1. GenericStringRef has an ill-formed operator= that is never instantiated, and GCC reports an
// overflow in StringBuffer on a path where the allocation has size 0.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wtemplate-body"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif
#include <rapidjson/document.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>
#pragma GCC diagnostic pop

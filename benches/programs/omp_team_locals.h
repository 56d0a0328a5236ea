#pragma once

enum { WIDTH = 256 };

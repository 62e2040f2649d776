// What the preprocessor lacks: tables, counts and loops.
#pragma once

#define WF_DETAIL_KEEP(...) __VA_ARGS__
#define WF_DETAIL_DROP(...)
#define WF_DETAIL_FIRST(first, ...) first
#define WF_DETAIL_SECOND(first, second, ...) second
#define WF_DETAIL_SECOND_OF(...) WF_DETAIL_SECOND(__VA_ARGS__)
#define WF_DETAIL_PASTE(a, b) a##b
#define WF_DETAIL_JOIN(a, b) WF_DETAIL_PASTE(a, b)
#define WF_DETAIL_TEXT(token) #token

/// An entry is a macro named for the table and the key, and defined as `~, value`.
#define WF_DETAIL_LOOK_UP(table, key, otherwise) \
  WF_DETAIL_SECOND_OF(WF_DETAIL_JOIN(table, key), otherwise, ~)

#define WF_DETAIL_EIGHTH(a, b, c, d, e, f, g, h, ...) h
#define WF_DETAIL_COUNT(...) WF_DETAIL_EIGHTH(__VA_ARGS__, 7, 6, 5, 4, 3, 2, 1, ~)

/// `wf`, and then each field after an underscore.
#define WF_DETAIL_SYMBOL(...) \
  WF_DETAIL_JOIN(WF_DETAIL_SYMBOL_, WF_DETAIL_COUNT(__VA_ARGS__))(__VA_ARGS__)
#define WF_DETAIL_SYMBOL_2(a, b) wf_##a##_##b
#define WF_DETAIL_SYMBOL_3(a, b, c) WF_DETAIL_SYMBOL_2(a, b##_##c)
#define WF_DETAIL_SYMBOL_4(a, b, c, d) WF_DETAIL_SYMBOL_3(a, b, c##_##d)
#define WF_DETAIL_SYMBOL_5(a, b, c, d, e) WF_DETAIL_SYMBOL_4(a, b, c, d##_##e)
#define WF_DETAIL_SYMBOL_6(a, b, c, d, e, f) WF_DETAIL_SYMBOL_5(a, b, c, d, e##_##f)
#define WF_DETAIL_SYMBOL_7(a, b, c, d, e, f, g) WF_DETAIL_SYMBOL_6(a, b, c, d, e, f##_##g)

/// Calls the table's entry for each key but the last.
#define WF_DETAIL_EACH(table, argument, ...) \
  WF_DETAIL_JOIN(WF_DETAIL_EACH_, WF_DETAIL_COUNT(__VA_ARGS__))(table, argument, __VA_ARGS__)
#define WF_DETAIL_EACH_1(table, argument, last)
#define WF_DETAIL_EACH_2(table, argument, key, last) table##key(argument)
#define WF_DETAIL_EACH_3(table, argument, key, ...) \
  table##key(argument) WF_DETAIL_EACH_2(table, argument, __VA_ARGS__)
#define WF_DETAIL_EACH_4(table, argument, key, ...) \
  table##key(argument) WF_DETAIL_EACH_3(table, argument, __VA_ARGS__)

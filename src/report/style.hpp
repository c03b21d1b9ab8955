#pragma once

#include <string_view>

namespace ispnmf::report {

inline constexpr std::string_view kStyleSheet = R"(
* { box-sizing: border-box; margin: 0; print-color-adjust: exact; }
body { max-width: 1280px; margin: auto; padding: 24px; background: #f3f5f9; color: #0f172a;
  font: 14px/1.4 Inter, "Segoe UI", "Helvetica Neue", Roboto, Arial, sans-serif; }
article + article { margin-top: 44px; }
header { margin-bottom: 14px; overflow-wrap: anywhere; break-after: avoid; }
h2 { font-size: 26px; letter-spacing: -.02em; }
h3 { font-size: 15px; }
h4 { font-size: 12px; margin-bottom: 4px; }
header p { color: #475569; font-size: 15px; }
dl { display: flex; flex-wrap: wrap; gap: 10px 24px; justify-content: space-between; margin-top: 14px;
  padding: 12px 20px; border-radius: 10px; background: #14264a; color: #fff; }
dl div { display: flex; flex-direction: column-reverse; }
dt { font-size: 12px; color: #b4c4e0; }
dd { font-size: 22px; font-weight: 600; }

.cards { display: flex; flex-wrap: wrap; gap: 14px; }
.card { flex: var(--columns) 1 max(min(300px, 100%), var(--columns) * 100% / 12 - 14px); min-width: 0;
  display: flex; flex-direction: column; gap: 10px; padding: 14px 16px; break-inside: avoid;
  background: #fff; border: 1px solid #e0e5ed; border-radius: 10px; }
.card > p { margin-top: auto; }
.card > p, figcaption, small { font-size: 11.5px; color: #5b6b82; }
svg { display: block; width: 100%; margin: 0 auto; }
.pair { display: grid; grid-auto-flow: column; grid-auto-columns: 1fr; gap: 14px; }
.legend { display: flex; flex-wrap: wrap; justify-content: center; gap: 1px 12px; font-size: 12px; }
.swatch { white-space: nowrap; }
.swatch i { display: inline-block; width: 9px; height: 9px; margin-right: 5px; border-radius: 50%; }

.pictures { display: grid; grid-template-columns: repeat(var(--across), minmax(0, 180px)); gap: 5px;
  justify-content: center; }
.pictures:has(.pair) { column-gap: 14px; }
.pictures .pair { gap: 2px; }
figure { position: relative; text-align: center; }
figure b { position: absolute; top: 0; left: 0; padding: 0 4px; border-radius: 4px 0; font-size: 10px;
  color: #fff; background: #0b0f24a0; }
img { display: block; width: 100%; max-height: 240px; border-radius: 4px; image-rendering: pixelated; }

.maps { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(360px, 100%), 1fr)); gap: 16px 24px; }
.maps .pair { grid-template-columns: minmax(0, 2fr) minmax(0, 3fr); gap: 8px; align-items: center; }
.maps img { object-fit: contain; }

.components { display: grid; grid-template-columns: repeat(auto-fill, minmax(176px, 1fr)); gap: 16px 24px; }
.bars { display: grid; grid-template-columns: fit-content(55%) 1fr auto; gap: 3px 8px; align-items: center;
  font-size: 12px; }
.card > .bars { flex: 1; align-content: space-evenly; }
.components .bars { row-gap: 0; }
.bars bdi { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.bars i { height: 10px; min-width: 1px; border-radius: 2px; }
.bars span { text-align: right; color: #5b6b82; }

.scroll { overflow: auto; }
table { width: 100%; border-collapse: collapse; font-size: 12.5px; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 6px; text-align: right; border-bottom: 1px solid #e8ecf1; }
th { color: #5b6b82; font-weight: 600; }
tr > :first-child, table:has(small) tr > :nth-child(2) { text-align: left; }
tr:has(mark) { background: #e6eefc; font-weight: 600; }
mark { background: none; }
small { display: block; }
pre { padding: 12px; border-radius: 6px; background: #f3f5f9; font-size: 12px; white-space: pre-wrap;
  overflow-wrap: anywhere; user-select: all; }
@page { size: landscape; }
@media print { body { padding: 0; background: none; } article + article { break-before: page; } }
)";

}  // namespace ispnmf::report
